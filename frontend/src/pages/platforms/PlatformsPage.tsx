import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { Input, Select } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { PlatformLink } from "../../components/links";
import { PageHeader } from "../../components/PageHeader";
import { classOf } from "../../components/platformClass";
import { type Column, GroupRow, Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { ABSENT, count } from "../../format/units";
import { capitalised, firmwareRange } from "../../format/words";
import { MAX_QUERY } from "../../shell/FindMachine";
import { useUrlState } from "../../shell/useUrlState";

type Listing = Schemas["PlatformListing"];

const COLUMNS: Column[] = [
  "Platform",
  { number: "Devices" },
  { number: "Runs" },
  { number: "Cited figures" },
  "Firmware seen",
];

export default function PlatformsPage() {
  const [state, update] = useUrlState();
  const asked = (state.q ?? "").trim().slice(0, MAX_QUERY);
  const found = useQuery({
    queryKey: ["platform search", asked],
    queryFn: async ({ signal }) => ({
      ...(await answer(api.GET("/api/v1/platforms", { params: { query: { q: asked || undefined } }, signal }))),
      searched: asked !== "",
    }),
    placeholderData: keepPreviousData,
  });
  const all = found.data?.platforms ?? [];
  const labels = [...new Set(all.map((platform) => classOf(platform).label))];
  const shown = all.filter((platform) => !state.class || classOf(platform).label === state.class);

  return (
    <div className="page">
      <PageHeader
        title="Platforms"
        explanation="A platform is what gets ranked: a TPM family and generation, or a processor generation or cloud instance type."
      >
        {found.data && (found.data.searched ? <BestMatch {...found.data} platforms={shown} /> : census(all))}
      </PageHeader>
      <div className="stack">
        <div className="controls">
          <Input
            label="Search"
            type="search"
            placeholder="Processor, chip or instance"
            value={state.q ?? ""}
            onChange={(q, continued) => update({ q }, continued)}
          />
          <Select
            label="Class"
            value={state.class ?? ""}
            options={[{ value: "", label: "Any" }, ...labels.map((value) => ({ value, label: capitalised(value) }))]}
            onChange={(value) => update({ class: value })}
          />
        </div>
        <Loaded query={found} what="the platforms">
          {({ searched, notes, omitted }) =>
            shown.length === 0 ? (
              <NothingFound />
            ) : (
              <>
                <Table label="Platforms" columns={COLUMNS}>
                  {searched ? <Rows platforms={shown} withClass /> : <ByClass platforms={shown} />}
                </Table>
                {omitted > 0 && (
                  <p className="note">
                    Left out, as having the fewest devices: {count(omitted, "unproven platform")}. A search finds them.
                  </p>
                )}
                {notes.map((note) => (
                  <p key={note} className="note">
                    {note}
                  </p>
                ))}
              </>
            )
          }
        </Loaded>
      </div>
    </div>
  );
}

function census(platforms: Listing[]): string {
  const measured = platforms.filter((platform) => platform.devices > 0).length;
  return `There are measured runs for ${count(measured, "platform")}, and cited figures alone for ${platforms.length - measured} more.`;
}

const hasData = (platform: Listing) => platform.devices + platform.cited_figures > 0;

function BestMatch({ platforms: [best], understood }: Schemas["PlatformList"]) {
  if (!best) return "No platform matches.";
  return (
    <>
      {understood} The best match is{" "}
      <Link to="/platforms/$id" params={{ id: best.id }}>
        {best.name}
      </Link>
      {hasData(best) ? "." : ", which has no data yet. Its page shows the nearest that have."}
    </>
  );
}

function NothingFound() {
  return (
    <p className="notice">
      <span>
        Try a processor (Ryzen 7 5800X, i7-12700), a code name (Alder Lake), a chip (SLB9670) or an instance type
        (m7i.large), or see <Link to="/platforms">every platform</Link>. If yours is missing,{" "}
        <Link to="/submit">one run adds it</Link>.
      </span>
    </p>
  );
}

function ByClass({ platforms }: { platforms: Listing[] }) {
  const sorted = platforms.toSorted(
    (a, b) =>
      b.kind.localeCompare(a.kind) ||
      a.class.localeCompare(b.class) ||
      a.name.localeCompare(b.name, "en", { numeric: true }),
  );
  return grouped(sorted, classOf).map(([{ label, meaning }, members]) => (
    <Rows key={label} platforms={members}>
      <GroupRow span={COLUMNS.length}>
        <strong>{capitalised(label)}.</strong> {meaning}
      </GroupRow>
    </Rows>
  ));
}

interface RowsProps {
  platforms: Listing[];
  withClass?: boolean;
  children?: ReactNode;
}

function Rows({ platforms, withClass, children }: RowsProps) {
  return (
    <tbody>
      {children}
      {platforms.map((platform) => (
        <tr key={platform.id}>
          <th scope="row">
            <PlatformLink platform={platform} cited={platform.devices === 0} />
            {withClass && (
              <span className="detail">
                {classOf(platform).label}
                {!hasData(platform) && ", no data yet"}
              </span>
            )}
          </th>
          <td className="number">{platform.devices || ABSENT}</td>
          <td className="number">{platform.runs || ABSENT}</td>
          <td className="number">{platform.cited_figures || ABSENT}</td>
          <td className="muted nowrap">{firmwareRange(platform.firmwares)}</td>
        </tr>
      ))}
    </tbody>
  );
}
