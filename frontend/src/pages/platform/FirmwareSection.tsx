import { Link } from "@tanstack/react-router";
import type { Schemas } from "../../api/client";
import { useMethod } from "../../api/queries";
import { spansDecades } from "../../charts/axis";
import { ChartFigure } from "../../charts/ChartFigure";
import { IntervalChart } from "../../charts/lazy";
import { Advisories, advisoryKey, isOpen } from "../../components/Advisories";
import { Select } from "../../components/fields";
import { classOf } from "../../components/platformClass";
import { Uncertainty, Unproven } from "../../components/provenance";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { quantity } from "../../format/units";
import { capitalised, seriesKey, seriesName } from "../../format/words";
import { useUrlState } from "../../shell/useUrlState";

export function FirmwareSection({ platform }: { platform: Schemas["PlatformDetail"] }) {
  const [state, update] = useUrlState();
  const most = useMethod().data?.max_subjects;
  const { results, by_firmware: versions } = platform;
  // The table opens on the operation that the advice above it quotes.
  const [gain] = platform.firmware_advice?.changes ?? [];
  const quoted = gain && seriesKey(gain);
  const chosen =
    results.find((result) => resultKey(result) === state.series) ??
    results.find((result) => seriesKey(result) === quoted) ??
    results.find((result) => result.metric === "tpm.sign.ecdsa-p256") ??
    results[0];
  if (!chosen || versions.length === 0) return null;

  const rows = versions.map((version) => ({
    ...version,
    result: version.results.find((result) => resultKey(result) === resultKey(chosen)),
  }));
  const { look } = classOf(platform);
  const plotted = rows.flatMap(({ firmware, result }) =>
    result ? { ...result, key: firmware, label: firmware, look, low: result.spread.min, high: result.spread.max } : [],
  );
  const open = versions.flatMap(({ firmware, advisories }) =>
    advisories.filter(isOpen).map((advisory) => ({ ...advisory, firmware })),
  );
  const advisories = grouped(open, advisoryKey).map(([, alike]) => ({
    ...alike[0],
    versions: alike.map(({ firmware }) => firmware),
  }));

  return (
    <Section
      title="By firmware version"
      note="TPM firmware usually arrives with a BIOS update. Have your disk’s recovery key at hand before you install one."
    >
      <div className="controls">
        <Select
          label="My firmware"
          value={state.firmware ?? ""}
          options={[
            { value: "", label: "Not sure" },
            ...versions.map(({ firmware }) => ({ value: firmware, label: firmware })),
          ]}
          onChange={(firmware) => update({ firmware })}
        />
        <Select
          label="Operation"
          value={resultKey(chosen)}
          options={results.map((result) => ({
            value: resultKey(result),
            label: seriesName(result),
            group: capitalised(result.pool.label),
          }))}
          onChange={(series) => update({ series })}
        />
        {versions.length > 1 && most && (
          <Link
            className="button"
            to="/compare"
            search={{
              subjects: versions
                .slice(-most)
                .map(({ subject }) => subject)
                .join(","),
            }}
          >
            Compare versions
          </Link>
        )}
      </div>
      <Advisories advisories={advisories} />
      {plotted.length > 1 && (
        <ChartFigure
          title={`${platform.name}: ${seriesName(chosen)} by firmware`}
          unit={chosen.unit}
          imprint={platform.imprint}
          footnotes={[`${capitalised(chosen.pool.label)}.`]}
          caption={`${capitalised(chosen.better)} is better. Whiskers span the fastest and slowest device.`}
        >
          <IntervalChart rows={plotted} unit={chosen.unit} log={spansDecades(plotted.map(({ value }) => value))} />
        </ChartFigure>
      )}
      <Table
        label="Firmware versions"
        columns={[
          "Firmware",
          { number: seriesName(chosen) },
          { number: "95% interval" },
          { number: "Devices" },
          "Advisories",
        ]}
      >
        <tbody>
          {rows.map(({ firmware, result, devices, advisories: own }) => (
            <tr key={firmware} className={firmware === state.firmware ? "selected" : undefined}>
              <th scope="row">
                {firmware} {firmware === state.firmware && <span className="tag">yours</span>}
              </th>
              <td className="number figure">{quantity(result?.value, chosen.unit)}</td>
              <td className="number">
                {result ? (
                  <Uncertainty figure={result} unit={chosen.unit} />
                ) : (
                  <span className="muted">not measured this way</span>
                )}
              </td>
              <td className="number">
                {result?.devices ?? devices} {result && <Unproven view={result.view} />}
              </td>
              <td>
                <span className="row">
                  {own.filter(isOpen).map(({ id, verdict }) => (
                    <span key={id} className={verdict === "affected" ? "tag caution" : "tag"}>
                      {id}: {verdict}
                    </span>
                  ))}
                  {!own.some(isOpen) && <span className="muted">none known</span>}
                </span>
              </td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}

function resultKey(result: Schemas["PlatformResult"]): string {
  const { profile, transport, passthrough } = result.pool;
  return [seriesKey(result), profile, transport, passthrough && "passthrough"].filter(Boolean).join(":");
}
