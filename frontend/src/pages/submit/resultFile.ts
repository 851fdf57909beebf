import encodings from "encoding-japanese";

/** The service's own limit on a request's body. */
export const MAX_FILE_BYTES = 8 * 2 ** 20;

const PAYLOAD_TYPE = "application/vnd.trustbench.run.v1+json";

/** The fields that the preview shows. The service validates the rest, and checks the signature. */
interface Payload {
  profile?: unknown;
  started_at?: unknown;
  host?: { cpu?: { brand?: unknown }; os?: unknown; kernel?: unknown };
  tpm?: { manufacturer?: unknown; firmware?: unknown };
  measurements: ({ status?: unknown; samples_ns?: unknown[] } | null)[];
}

export interface ResultFile {
  /** The file as UTF-8 text, which is what gets sent. */
  text: string;
  payload: Payload;
  hasEvidence: boolean;
}

/** Reads a result file in the browser, or throws an error that says what is wrong with it. */
export async function readResultFile(file: Blob): Promise<ResultFile> {
  if (file.size === 0) throw new Error("The file is empty.");
  if (file.size > MAX_FILE_BYTES)
    throw new Error(`The file is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB, the most that a result may be.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  // The library tells UTF-8 from UTF-16, marked or not. `trim` also drops the mark.
  const text = encodings.convert(bytes, { to: "UNICODE", from: "AUTO", type: "string" }).trim();

  const envelope = parse(() => text, "The file is not JSON. Choose the file that trustbench-agent saved.");
  if (envelope?.payloadType !== PAYLOAD_TYPE || typeof envelope.payload !== "string") {
    throw new Error("The file is JSON, but not a signed trustbench result.");
  }
  const damaged = "The file's payload is damaged. Copy it from the measured machine again.";
  const payload = parse(() => fromBase64(envelope.payload), damaged);
  if (!Array.isArray(payload?.measurements)) throw new Error(damaged);
  return { text, payload, hasEvidence: Boolean(envelope.evidence) };
}

/** DSSE allows either base64 alphabet. */
function fromBase64(text: string): string {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  return new TextDecoder().decode(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
}

function parse(text: () => string, complaint: string) {
  try {
    return JSON.parse(text());
  } catch {
    throw new Error(complaint);
  }
}
