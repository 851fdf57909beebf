import { useQuery } from "@tanstack/react-query";
import { Link, Navigate, useParams } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { Command } from "../../components/Command";
import { Loaded } from "../../components/Loaded";
import { BoardLink, PlatformLink } from "../../components/links";
import { PageHeader } from "../../components/PageHeader";
import { classOf } from "../../components/platformClass";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { count, quantity } from "../../format/units";
import { seriesName } from "../../format/words";
import PlatformPage from "../platform/PlatformPage";

type Kin = Schemas["PlatformRelatives"];

/** A platform's address leads to its results, or to the next best thing where it has none. */
export default function PlatformAddress() {
  const { id } = useParams({ from: "/platforms/$id" });
  const kin = useQuery({
    queryKey: ["relatives", id],
    queryFn: () =>
      answer(api.GET("/api/v1/platforms/{platform_id}/relatives", { params: { path: { platform_id: id } } })),
  });
  return (
    <div className="page">
      <Loaded query={kin} what="the platform">
        {(data) =>
          data.platform.id === id ? (
            <Content kin={data} />
          ) : (
            <Navigate to="/platforms/$id" params={{ id: data.platform.id }} replace />
          )
        }
      </Loaded>
    </div>
  );
}

function Content({ kin }: { kin: Kin }) {
  const { platform, relatives, has_data, note } = kin;
  const { label, meaning } = classOf(platform);
  return (
    <>
      {has_data ? (
        <PlatformPage />
      ) : (
        <PageHeader eyebrow={`${platform.vendor} · ${label}`} title={platform.name} explanation={meaning}>
          Nobody has measured this platform here yet.{" "}
          {relatives[0] ? `The nearest with data is ${relatives[0].platform.name}.` : "One run adds it."}
        </PageHeader>
      )}
      {note && (
        <>
          {relatives.length > 0 && <Relatives relatives={relatives} />}
          <Section title="Add your machine" note={note}>
            <p>
              <Link to="/submit">Install the agent</Link> on such a machine, and run this.{" "}
              {platform.class === "virtual" && (
                <>
                  In a cloud,{" "}
                  <Link to="/submit" search={{ system: "cloud" }}>
                    a cloud-init snippet
                  </Link>{" "}
                  does both.
                </>
              )}
            </p>
            <Command label="the run command">{`trustbench-agent run --submit ${location.origin}`}</Command>
          </Section>
        </>
      )}
    </>
  );
}

function Relatives({ relatives }: Pick<Kin, "relatives">) {
  return (
    <Section
      title="Nearest relatives"
      note="Nearest first. They are a rough guide at best: one generation can be several times as fast as the last."
    >
      <Table label="Nearest relatives" columns={["Platform", { number: "Figure" }, "Operation and basis"]}>
        <tbody>
          {relatives.map((relative) => (
            <tr key={relative.platform.id}>
              <th scope="row">
                <PlatformLink platform={relative.platform} cited={relative.devices === 0} />
              </th>
              <td className="number figure">{quantity(relative.value, relative.unit)}</td>
              <td>
                <BoardLink className="plain" series={relative}>
                  {seriesName(relative)}
                </BoardLink>
                <span className="detail">
                  {relative.devices > 0 && `${count(relative.devices, "device")}, `}
                  {relative.basis}
                </span>
              </td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}
