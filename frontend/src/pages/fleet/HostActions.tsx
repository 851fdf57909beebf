import { useNavigate } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { ActionButton, ConfirmButton } from "../../components/actions";
import { Field, type Typed } from "../../components/Form";
import { useTeam } from "../team/useTeam";

const USUAL_LABELS = { name: "", site: "", rack: "" };

export function HostActions({ host: { id, name, labels, state, cloned } }: { host: Schemas["FleetHostDetail"] }) {
  const { team } = useTeam();
  const navigate = useNavigate();
  const params = { path: { team, id } };
  const change = (body: Schemas["HostUpdate"]) =>
    answer(api.PATCH("/api/v1/teams/{team}/hosts/{id}", { params, body }));
  const editable = { ...USUAL_LABELS, ...labels };

  function relabel(typed: Typed) {
    const [key = "", ...value] = typed("another label").split("=");
    const pairs = [...Object.keys(editable).map((known) => [known, typed(known)]), [key.trim(), value.join("=")]];
    return change({ labels: Object.fromEntries(pairs.filter(([, text]) => text?.trim())) });
  }

  async function remove() {
    await answer(api.DELETE("/api/v1/teams/{team}/hosts/{id}", { params }));
    await navigate({ to: "/teams/$team/hosts", params: { team } });
  }

  return (
    <div className="row">
      <ConfirmButton label="Relabel" question={`Labels of ${name}`} action={relabel}>
        {Object.entries(editable).map(([key, value]) => (
          <Field key={key} label={key} name={key} defaultValue={value} required={false} maxLength={128} />
        ))}
        <Field
          label="Another label"
          name="another label"
          placeholder="key=value"
          pattern=".+=.+"
          required={false}
          hint="Empty a label to remove it."
        />
      </ConfirmButton>
      {cloned && (
        <ConfirmButton
          label="Clear the clone mark"
          question="Does each machine have its own key now?"
          action={() => change({ cloned: false })}
        >
          <p>On each copy, delete the agent’s state folder and enrol again. Otherwise the mark comes back.</p>
        </ConfirmButton>
      )}
      {state === "active" ? (
        <ConfirmButton label="Retire" question={`Retire ${name}?`} action={() => change({ state: "retired" })}>
          <p>It leaves the overview and detection, and keeps its history. You can restore it.</p>
        </ConfirmButton>
      ) : (
        <ActionButton label="Restore" action={() => change({ state: "active" })} />
      )}
      {state !== "revoked" && (
        <ConfirmButton
          label="Revoke"
          look="danger"
          question={`Revoke ${name}?`}
          action={() => change({ state: "revoked" })}
        >
          <p>
            Its key is refused, for runs and for enrolling, until a member restores it. Use this for a lost or
            compromised machine.
          </p>
        </ConfirmButton>
      )}
      <ConfirmButton label="Delete" look="danger" question={`Delete ${name} for good?`} action={remove}>
        <p>
          Its labels, history and private runs are deleted, and this cannot be undone. Published runs stay.
          {state === "revoked" && " Its key is forgotten too, so a valid token could enrol it again."}
        </p>
      </ConfirmButton>
    </div>
  );
}
