import { Link, useParams } from "@tanstack/react-router";
import type { Schemas } from "../../api/client";
import { usePlatform } from "../../api/queries";
import { Badge } from "../../components/Badge";
import { CapabilityTable } from "../../components/CapabilityTable";
import { Facts } from "../../components/Facts";
import { Loaded } from "../../components/Loaded";
import { BoardLink, poolFilters } from "../../components/links";
import { PageHeader } from "../../components/PageHeader";
import { classOf } from "../../components/platformClass";
import { Cited, Provenance, Uncertainty, Unproven } from "../../components/provenance";
import { Section } from "../../components/Section";
import { GroupRow, Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { ABSENT, count, interval, quantity } from "../../format/units";
import { capitalised, seriesKey, seriesName } from "../../format/words";
import { useUrlState } from "../../shell/useUrlState";
import { FirmwareSection } from "./FirmwareSection";
import { PlatformRuns } from "./PlatformRuns";

type Detail = Schemas["PlatformDetail"];

export default function PlatformPage() {
  const { id } = useParams({ from: "/platforms/$id" });
  const [{ firmware, everything }] = useUrlState();
  return (
    <div className="page">
      <Loaded query={usePlatform(id, { firmware, everything: Boolean(everything) })} what="the platform">
        {(platform) => <Platform platform={platform} />}
      </Loaded>
    </div>
  );
}

function Platform({ platform }: { platform: Detail }) {
  const { label, meaning } = classOf(platform);
  const sheet = platform.capability_sheet;
  return (
    <>
      <PageHeader eyebrow={`${platform.vendor} · ${label}`} title={platform.name} explanation={meaning}>
        {platform.headline}
      </PageHeader>
      <Facts
        look="readouts"
        facts={[
          ["Devices", platform.devices],
          ["Runs", platform.runs],
          ["Firmware versions", platform.firmwares.length || null],
          ["Cited figures", platform.cited_figures || null],
          [
            "Against others",
            platform.compare[0] && (
              <Link key="compare" to="/compare" search={{ subjects: platform.compare[0] }}>
                Compare
              </Link>
            ),
          ],
        ]}
      />
      <FirmwareSection platform={platform} />
      {platform.results.length > 0 && <Results platform={platform} />}
      {platform.omitted > 0 && <Omitted results={platform.omitted} />}
      {platform.cited.length > 0 && <CitedResults cited={platform.cited} />}
      {sheet && (
        <Section
          title="Capabilities"
          note="As one typical device reported them. A PCR bank is a set of boot-record registers that share a hash function."
        >
          <CapabilityTable
            sheets={[
              { key: sheet.run_id, name: `Firmware ${sheet.firmware ?? "unknown"}`, capabilities: sheet.capabilities },
            ]}
          />
        </Section>
      )}
      {platform.runs > 0 && (
        <>
          <Section title="Runs">
            <PlatformRuns platform={platform.id} />
          </Section>
          <Badge page={`/platforms/${platform.id}`} />
        </>
      )}
    </>
  );
}

function Omitted({ results }: { results: number }) {
  const [state, update] = useUrlState();
  return (
    <p className="note">
      Left out, as having the fewest devices: {count(results, "unproven result")}.{" "}
      {!state.everything && (
        <button type="button" className="button" onClick={() => update({ everything: "yes" })}>
          Show more
        </button>
      )}
    </p>
  );
}

function Results({ platform }: { platform: Detail }) {
  return (
    <Section title="All results" note="The median over devices, and how far apart those devices are.">
      <Table
        label="Results"
        columns={[
          "Operation",
          { number: "Median" },
          { number: "95% interval" },
          { number: "Range of devices" },
          { number: "Devices" },
          "Tier and source",
        ]}
      >
        {grouped(platform.results, (result) => result.pool.label).map(([pool, results]) => (
          <tbody key={pool}>
            <GroupRow span={6}>{capitalised(pool)}</GroupRow>
            {results.map((result) => (
              <tr key={seriesKey(result)}>
                <th scope="row">
                  <BoardLink className="plain" series={result} filters={poolFilters(result.pool, platform)}>
                    {seriesName(result)}
                  </BoardLink>
                </th>
                <td className="number figure">{quantity(result.value, result.unit)}</td>
                <td className="number">
                  <Uncertainty figure={result} unit={result.unit} />
                </td>
                <td className="number">
                  {result.devices > 1 ? interval(result.spread.min, result.spread.max, result.unit) : ABSENT}
                </td>
                <td className="number">
                  {result.devices} <Unproven view={result.view} />
                </td>
                <td>
                  <Provenance {...result} />
                </td>
              </tr>
            ))}
          </tbody>
        ))}
      </Table>
    </Section>
  );
}

function CitedResults({ cited }: { cited: Detail["cited"] }) {
  return (
    <Section title="Cited figures" note="Published by others, with their own methods. They never enter a rank.">
      <Table label="Cited figures" columns={["Operation", { number: "Figure" }, "Source and method"]}>
        <tbody>
          {cited.map((result, position) => (
            <tr key={position}>
              <th scope="row">
                <BoardLink className="plain" series={result}>
                  {seriesName(result)}
                </BoardLink>
                {result.firmware && <span className="detail">firmware {result.firmware}</span>}
              </th>
              <td className="number figure">{quantity(result.value, result.unit)}</td>
              <td>
                <Cited citation={result.citation} />
              </td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}
