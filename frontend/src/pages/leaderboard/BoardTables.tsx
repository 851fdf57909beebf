import { Link } from "@tanstack/react-router";
import type { Schemas } from "../../api/client";
import { usePlatforms } from "../../api/queries";
import { PlatformLink, PlatformName } from "../../components/links";
import { classOf } from "../../components/platformClass";
import { Cited, Provenance, Uncertainty } from "../../components/provenance";
import { GroupRow, Table } from "../../components/Table";
import { ABSENT, count, quantity } from "../../format/units";
import { capitalised, firmwareRange } from "../../format/words";

interface Props {
  board: Schemas["Board"];
  rows: Schemas["BoardRow"][];
}

export function RankTable({ board, rows, frozen }: Props & { frozen: boolean }) {
  const platforms = usePlatforms().data;
  const versionsOf = (row: Schemas["BoardRow"]) =>
    !frozen && !row.firmware && firmwareRange(platforms?.find(({ id }) => id === row.platform.id)?.firmwares ?? []);
  const community = rows.some((row) => row.community);
  const unranked = rows.filter((row) => row.rank === null);
  const columns = [
    "Rank",
    board.applied.group === "firmware" ? "Platform" : capitalised(board.applied.group),
    { number: capitalised(board.measure) },
    { number: "95% interval" },
    { number: "Devices" },
    community && { number: "Community" },
    "Tier and source",
  ].filter((column) => column !== false);

  const line = (row: Schemas["BoardRow"]) => (
    <tr key={row.key}>
      <td className="rank">
        {row.tied && <span aria-hidden="true">=</span>}
        {row.rank ?? ABSENT}
        {row.tied && <span className="visually-hidden">, tied</span>}
      </td>
      <th scope="row" className="ranked-platform">
        {row.members.length > 0 ? (
          <PlatformName platform={row.platform} />
        ) : (
          <PlatformLink platform={row.platform} firmware={row.firmware} />
        )}{" "}
        {row.inferred && !row.platform.generation && <span className="tag">with inferred generations</span>}{" "}
        {row.near_above && <span className="tag">close to the row above</span>}{" "}
        {row.advisories > 0 && (
          <span className="tag" title="Published flaws in some of its firmware. Its page lists them.">
            {count(row.advisories, "advisory", "advisories")}
          </span>
        )}
        <span className="detail">
          {[classOf(row.platform).label, versionsOf(row), row.label].filter(Boolean).join(" · ")}
          {row.members.map(({ id, name }) => (
            <span key={id}>
              {" · "}
              <Link to="/platforms/$id" params={{ id }}>
                {name}
              </Link>
            </span>
          ))}
        </span>
      </th>
      <td className="number figure">{quantity(row.value, board.unit)}</td>
      <td className="number">
        <Uncertainty figure={row} unit={board.unit} />
      </td>
      <td className="number">{row.devices}</td>
      {community && (
        <td className="number">
          {quantity(row.community?.value, board.unit)}
          {row.community && <span className="detail">{count(row.community.devices, "device")}</span>}
        </td>
      )}
      <td>
        <Provenance {...row} />
      </td>
    </tr>
  );

  return (
    <Table label="Ranking" columns={columns}>
      <tbody>{rows.filter((row) => row.rank !== null).map(line)}</tbody>
      {unranked.length > 0 && (
        <tbody>
          <GroupRow span={columns.length}>Not ranked: measured in another way, or outside this view</GroupRow>
          {unranked.map(line)}
        </tbody>
      )}
    </Table>
  );
}

export function CitedTable({ board, rows }: Props) {
  return (
    <Table label="Cited figures" columns={["Platform", { number: capitalised(board.measure) }, "Source and method"]}>
      <tbody>
        {rows.map((row) => (
          <tr key={row.key}>
            <th scope="row" className="cited-platform">
              <PlatformLink platform={row.platform} cited />
              <span className="detail">{[classOf(row.platform).label, row.firmware].filter(Boolean).join(" · ")}</span>
            </th>
            <td className="number figure">{quantity(row.value, board.unit)}</td>
            <td>{row.citation && <Cited citation={row.citation} />}</td>
          </tr>
        ))}
      </tbody>
    </Table>
  );
}
