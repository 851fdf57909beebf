import { ABSENT } from "../format/units";
import { Table } from "./Table";

const FIELDS = {
  revision: "Specification revision",
  year: "Specification year",
  pcr_banks: "PCR banks",
  algorithms: "Algorithms",
  curves: "Elliptic curves",
  cipher_modes: "Cipher modes",
  counters: "Counters",
  session_slots: "Session slots",
  object_slots: "Object slots",
  input_buffer_bytes: "Input buffer, bytes",
};

interface Sheet {
  key: string;
  name: string;
  capabilities: Record<string, unknown>;
  /** Who says so. */
  basis?: string;
}

/** Capability sheets side by side. With several, what not all of them share is in bold. */
export function CapabilityTable({ sheets }: { sheets: Sheet[] }) {
  const items = (sheet: Sheet, field: string) => [sheet.capabilities[field] ?? []].flat().map(String);
  const fields = Object.entries(FIELDS).filter(([field]) => sheets.some((sheet) => items(sheet, field).length > 0));
  return (
    <Table label="Capabilities" columns={["Capability", ...sheets.map((sheet) => sheet.name)]}>
      <tbody>
        {fields.map(([field, title]) => (
          <tr key={field}>
            <th scope="row">{title}</th>
            {sheets.map((sheet) => (
              <td key={sheet.key}>
                {items(sheet, field).length === 0 && ABSENT}
                {[...new Set(items(sheet, field))].map((item, index) => (
                  <span key={item}>
                    {index > 0 && ", "}
                    {sheets.every(
                      (other) => other.capabilities[field] == null || items(other, field).includes(item),
                    ) ? (
                      item
                    ) : (
                      <strong>{item}</strong>
                    )}
                  </span>
                ))}
              </td>
            ))}
          </tr>
        ))}
        {sheets.some(({ basis }) => basis) && (
          <tr>
            <th scope="row">According to</th>
            {sheets.map(({ key, basis }) => (
              <td key={key} className="muted">
                {basis}
              </td>
            ))}
          </tr>
        )}
      </tbody>
    </Table>
  );
}
