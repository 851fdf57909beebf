import { byteSize, count } from "./units";

export type Params = Record<string, number | string>;

export const SUITES: Record<string, string> = {
  tpm: "TPM",
  dcap: "Attestation (DCAP)",
  tls: "TLS",
  task: "Everyday tasks",
};

export const TIER_MEANINGS: Record<string, string> = {
  reference: "Someone else published it. Nothing is proven.",
  signed: "This host's key signed these bytes. That proves origin, not timing.",
  bound: "A key inside some TPM quoted this result. That TPM may be an emulator.",
  verified: "Hardware that its maker certified quoted this result.",
};

const PARAM_TITLES: Record<string, string> = {
  bytes: "Size",
  chunk: "Write size",
  concurrency: "Callers",
  vector: "Quote",
  attester: "Attester",
  bank: "PCR bank",
};

export function paramTitle(name: string): string {
  return PARAM_TITLES[name] ?? capitalised(name);
}

export function paramValue(name: string, value: number | string): string {
  if (name === "bytes") return byteSize(Number(value));
  if (name === "chunk") return `${byteSize(Number(value))} writes`;
  if (name === "concurrency") return count(Number(value), "caller");
  return name === "vector" ? `${value} quote` : String(value).toUpperCase();
}

/** A series' parameters in words, without those that go without saying. */
export function paramsText(params: Params): string {
  const usual: Params = { concurrency: 1, vector: "standard", chunk: 16384 };
  return Object.entries(params)
    .filter(([name, value]) => usual[name] !== value)
    .map(([name, value]) => paramValue(name, value))
    .join(", ");
}

export function seriesName({ title, params }: { title: string; params: Params }): string {
  return [title, paramsText(params)].filter(Boolean).join(", ");
}

/** A short, stable name for a series, fit for an address. */
export function seriesKey({ metric, params }: { metric: string; params: Params }): string {
  return [
    metric,
    ...Object.keys(params)
      .sort()
      .map((name) => params[name]),
  ].join(":");
}

export function paramsAsText(params: Params): Record<string, string> {
  return Object.fromEntries(Object.entries(params).map(([name, value]) => [name, String(value)]));
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A title as it reads inside a sentence: "Quote verification" loses its capital, "RSA quote" keeps it. */
export function inSentence(title: string): string {
  return title.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
}

/** "A, B and C", cut short with "and 2 more" past `most`. */
export function listed(items: string[], most = 3): string {
  const shown = items.length > most ? [...items.slice(0, most - 1), `${items.length - most + 1} more`] : items;
  return new Intl.ListFormat("en-GB").format(shown);
}

/** Versions, given oldest first, as "3.37 to 3.87, 7 versions". */
export function firmwareRange(versions: string[]): string {
  return versions.length > 2 ? `${versions[0]} to ${versions.at(-1)}, ${versions.length} versions` : listed(versions);
}
