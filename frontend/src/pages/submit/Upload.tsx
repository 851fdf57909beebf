import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { type DragEvent, useState } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { CancelButton } from "../../components/actions";
import { Facts } from "../../components/Facts";
import { byteSize, count } from "../../format/units";
import { MAX_FILE_BYTES, type ResultFile, readResultFile } from "./resultFile";

const PREVIEW_CHARACTERS = 200_000;

export function Upload() {
  const [over, setOver] = useState(false);
  const reading = useMutation({ mutationFn: readResultFile });

  function drag(event: DragEvent) {
    event.preventDefault();
    setOver(event.type === "dragover");
    const file = event.dataTransfer.files[0];
    if (event.type === "drop" && file) reading.mutate(file);
  }

  return (
    <>
      <label className={over ? "drop over" : "drop"} onDragOver={drag} onDragLeave={drag} onDrop={drag}>
        <strong>Drop a result file here, or choose one</strong>
        <span className="note">
          At most {byteSize(MAX_FILE_BYTES)}. Nothing is sent until you have seen it and agreed.
        </span>
        <input
          type="file"
          onChange={({ target }) => {
            if (target.files?.[0]) reading.mutate(target.files[0]);
            target.value = "";
          }}
        />
      </label>
      {reading.error && (
        <p className="notice caution" role="alert">
          {reading.error.message}
        </p>
      )}
      <div aria-live="polite">
        {reading.data && <Preview key={reading.submittedAt} file={reading.data} onCancel={reading.reset} />}
      </div>
    </>
  );
}

function Preview({ file: { text, payload, hasEvidence }, onCancel }: { file: ResultFile; onCancel: () => void }) {
  const navigate = useNavigate();
  const queries = useQueryClient();
  const sending = useMutation({
    mutationFn: () => publish(text),
    onSuccess: ({ id, visibility, evidence_error, isRepeat }) => {
      void queries.invalidateQueries();
      // The run's page gives any reason for quarantine. What only the receipt says has to be read here.
      if (visibility === "public" && !evidence_error && !isRepeat) return navigate({ to: "/runs/$id", params: { id } });
    },
  });
  const words = (...values: unknown[]) => values.filter((value) => typeof value === "string").join(" ");
  const measured = payload.measurements.filter((measurement) => measurement?.status === "ok");

  if (sending.data) return <Receipt {...sending.data} />;
  return (
    <div className="panel stack">
      <h3>{sending.isPending ? "Sending the run" : "Preview: not sent yet"}</h3>
      <Facts
        facts={[
          ["Processor", words(payload.host?.cpu?.brand)],
          ["TPM", words(payload.tpm?.manufacturer, payload.tpm?.firmware) || "none"],
          ["System", words(payload.host?.os, payload.host?.kernel)],
          ["Started", words(payload.started_at)],
          ["Profile", words(payload.profile)],
          [
            "Results",
            `${count(measured.length, "measurement")}, and ${payload.measurements.length - measured.length} without samples`,
          ],
          ["Evidence", hasEvidence && "The file also holds hardware evidence. It is sent, but never published."],
        ]}
      />
      <details className="folded">
        <summary>Everything that becomes public</summary>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must be reachable by keyboard */}
        <pre className="payload" tabIndex={0}>
          {outline(payload)}
        </pre>
      </details>
      {sending.error && (
        <p className="notice caution" role="alert">
          Not published. {sending.error.message}
        </p>
      )}
      <div className="row">
        <button type="button" className="button primary" disabled={sending.isPending} onClick={() => sending.mutate()}>
          {sending.isPending ? "Sending…" : "Publish under CC BY 4.0"}
        </button>
        <CancelButton sent={sending.isPending} onClick={onCancel} />
      </div>
    </div>
  );
}

/** The service answers 201 for a new run, and 200 for one that it has. */
async function publish(text: string) {
  const request = api.POST("/api/v1/runs", { body: JSON.parse(text), bodySerializer: () => text });
  return { ...(await answer(request)), isRepeat: (await request).response.status === 200 };
}

function Receipt({ id, visibility, reasons, evidence_error, isRepeat }: Schemas["RunReceipt"] & { isRepeat: boolean }) {
  return (
    <div className="panel stack">
      <h3>{isRepeat ? "The server has this run already" : "Received"}</h3>
      {isRepeat && <p>It was sent before, and still counts once.</p>}
      {reasons.length > 0 && (
        <p className="notice caution">It is quarantined. {reasons.map(({ reason }) => reason).join(" ")}</p>
      )}
      {evidence_error && <p className="notice caution">Its hardware evidence was refused. {evidence_error}</p>}
      <p>
        {visibility === "public" ? (
          <Link to="/runs/$id" params={{ id }}>
            Open the run’s page
          </Link>
        ) : (
          "Its host belongs to a private fleet, so it was not published. The team finds it on the host’s page."
        )}
      </p>
    </div>
  );
}

function outline(payload: ResultFile["payload"]): string {
  try {
    const text = JSON.stringify(
      payload,
      (name, value) => (name === "samples_ns" && Array.isArray(value) ? `(${count(value.length, "timing")})` : value),
      2,
    );
    return text.length > PREVIEW_CHARACTERS
      ? `${text.slice(0, PREVIEW_CHARACTERS)}\n… and more, too long to show`
      : text;
  } catch {
    return "The payload is nested too deeply to show, and the service will refuse it.";
  }
}
