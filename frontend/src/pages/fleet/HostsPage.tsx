import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { answer, api, type Schemas } from "../../api/client";
import { Loaded } from "../../components/Loaded";
import { PlatformName } from "../../components/links";
import { PageHeader } from "../../components/PageHeader";
import { Pager } from "../../components/Pager";
import { type Column, Table } from "../../components/Table";
import { When } from "../../components/When";
import { ABSENT, count } from "../../format/units";
import { toQuery, useUrlState } from "../../shell/useUrlState";
import { useTeam } from "../team/useTeam";
import { COLUMNS, FILTERS, HostFilters } from "./HostFilters";
import { HostLink, HostsLink } from "./links";
import "./fleet.css";

export default function HostsPage() {
  const { team } = useTeam();
  const [state] = useUrlState();
  const wanted = Object.fromEntries([...FILTERS, "sort", "order"].map((name) => [name, state[name]]));
  const query = toQuery({ ...wanted, cursor: state.cursor });
  const list = useQuery({
    queryKey: ["hosts", team, query],
    queryFn: ({ signal }) =>
      answer(
        api.GET("/api/v1/teams/{team}/hosts", { params: { path: { team } }, querySerializer: () => query, signal }),
      ),
    placeholderData: keepPreviousData,
  });
  const filtered = FILTERS.some((name) => state[name]);
  const total = list.data?.total;

  return (
    <>
      <PageHeader title="Hosts">
        {total === undefined
          ? "…"
          : filtered
            ? `${count(total, "host matches", "hosts match")}.`
            : `${count(total, "host is", "hosts are")} active.`}
      </PageHeader>
      <HostFilters />
      <Loaded query={list} what="the hosts">
        {({ hosts, next_cursor }) =>
          hosts.length === 0 ? (
            <p className="notice">
              {filtered || state.cursor ? (
                <HostsLink>Clear the filters</HostsLink>
              ) : (
                "A host appears here as soon as it has enrolled."
              )}
            </p>
          ) : (
            <div className="stack hosts" aria-busy={list.isPlaceholderData}>
              <HostTable hosts={hosts} />
              <div className="row">
                <Pager next={next_cursor} first="First page" further="Next page" />
                <a className="button" href={`/api/v1/teams/${team}/hosts.csv${toQuery(wanted)}`} download>
                  Download CSV
                </a>
              </div>
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function HostTable({ hosts }: { hosts: Schemas["FleetHostOut"][] }) {
  const [{ sort = "name", order }, update] = useUrlState();
  const columns = Object.entries(COLUMNS).map(([name, title]): Column => {
    const sorted = name === sort ? (order === "desc" ? "descending" : "ascending") : undefined;
    const resort = () => update({ sort: name, order: sorted === "ascending" ? "desc" : undefined, cursor: undefined });
    return {
      sorted,
      control: (
        <button type="button" className="sorter" onClick={resort}>
          {title} {sorted && <span aria-hidden="true">{sorted === "ascending" ? "↑" : "↓"}</span>}
        </button>
      ),
    };
  });
  return (
    <Table label="Hosts" columns={columns}>
      <tbody>
        {hosts.map((host) => (
          <tr key={host.id}>
            <th scope="row">
              <HostLink {...host} /> <Flags {...host} />
            </th>
            <td>{host.labels.site ?? ABSENT}</td>
            <td>{host.labels.rack ?? ABSENT}</td>
            <td>{host.platform ? <PlatformName platform={host.platform} /> : ABSENT}</td>
            <td>{host.firmware ?? ABSENT}</td>
            <td>{host.bios ?? ABSENT}</td>
            <td>{host.kernel ?? ABSENT}</td>
            <td>{host.agent ?? ABSENT}</td>
            <td>
              <When time={host.last_seen_at} />
            </td>
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

function Flags({ silent, cloned, health, outlier, advisories }: Schemas["FleetHostOut"]) {
  const doubt = health && health !== "well" ? { [health]: true } : {};
  return Object.entries({ ...doubt, silent, cloned, outlier, advisory: advisories.length > 0 })
    .filter(([, raised]) => raised)
    .map(([flag]) => (
      <span key={flag}>
        <span className={flag === "advisory" ? "tag" : "tag caution"}>{flag}</span>{" "}
      </span>
    ));
}
