import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { Command } from "./Command";
import { Refusal } from "./Form";

interface Props {
  /** Gives the address of the download in a format. */
  file: (format: "csv" | "json") => string;
  cite: () => Promise<Schemas["Reference"]>;
  /** Other buttons of the same row. */
  children?: ReactNode;
}

/** The ways to take a view away. A citation belongs to the view that it was made of, so another view starts afresh. */
export function Publish(props: Props) {
  return <Ways key={props.file("json")} {...props} />;
}

function Ways({ file, cite, children }: Props) {
  const citing = useMutation({ mutationFn: cite });
  return (
    <div className="stack">
      <div className="row">
        {children}
        <Downloads file={file} />
        <button
          type="button"
          className="button"
          aria-disabled={citing.isPending}
          onClick={() => citing.isPending || citing.mutate()}
        >
          Cite this
        </button>
      </div>
      <Refusal error={citing.error} />
      {citing.data && (
        <div className="notice small" role="status">
          <p>
            These figures are now kept as they are, at{" "}
            <Link to="/snapshots/$id" params={{ id: citing.data.id }}>
              a permanent link
            </Link>
            . Later runs do not change them.
          </p>
          <HowToCite reference={citing.data} />
        </div>
      )}
    </div>
  );
}

export function Downloads({ file }: Pick<Props, "file">) {
  return (["csv", "json"] as const).map((format) => (
    <a key={format} className="button" href={file(format)} download>
      Download {format.toUpperCase()}
    </a>
  ));
}

export function HowToCite({ reference }: { reference: Schemas["Reference"] }) {
  return (
    <>
      <Command label="the citation">{reference.text}</Command>
      <Command label="the BibTeX">{reference.bibtex}</Command>
    </>
  );
}
