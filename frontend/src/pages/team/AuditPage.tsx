import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { Input } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Pager } from "../../components/Pager";
import { Table } from "../../components/Table";
import { moment } from "../../format/units";
import { toQuery, useUrlState } from "../../shell/useUrlState";
import { useTeam } from "./useTeam";

export default function AuditPage() {
  const { isOwner } = useTeam();
  return (
    <>
      <PageHeader title="Audit log">
        {isOwner ? "Who changed what in this team, newest first." : "Only the team’s owners can read its audit log."}
      </PageHeader>
      {isOwner && <Log />}
    </>
  );
}

function Log() {
  const { team } = useTeam();
  const [{ q, since, until, cursor }, update] = useUrlState();
  const filters = { q: q || undefined, since: since || undefined, until: until || undefined };
  const log = useQuery({
    queryKey: ["audit-log", team, filters, cursor],
    queryFn: ({ signal }) =>
      answer(
        api.GET("/api/v1/teams/{team}/audit-log", {
          params: { path: { team }, query: { ...filters, cursor } },
          signal,
        }),
      ),
    placeholderData: keepPreviousData,
    staleTime: 0,
  });
  const filter = (name: string) => (value: string, continued: boolean) =>
    update({ [name]: value, cursor: undefined }, continued);
  return (
    <>
      <div className="controls">
        <Input
          label="Search"
          type="search"
          value={q ?? ""}
          placeholder="person, host or token"
          onChange={filter("q")}
        />
        <Input label="From" type="date" value={since ?? ""} onChange={filter("since")} />
        <Input label="Before" type="date" value={until ?? ""} onChange={filter("until")} />
      </div>
      <Loaded query={log} what="the log">
        {({ entries, next_cursor }) =>
          entries.length === 0 ? (
            <p className="notice">{q || since || until ? "No entry matches." : "No change has been recorded yet."}</p>
          ) : (
            <div className="stack">
              <Table label="Changes" columns={["Change", "By", "When"]}>
                <tbody>
                  {entries.map((entry) => (
                    <Entry key={entry.id} {...entry} />
                  ))}
                </tbody>
              </Table>
              <div className="row">
                <Pager next={next_cursor} first="Latest changes" further="Earlier changes" />
                <a className="button" href={`/api/v1/teams/${team}/audit-log.csv${toQuery(filters)}`} download>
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

function Entry({ summary, page, email, token, address, time }: Schemas["AuditInfo"]) {
  const { team } = useTeam();
  const to: string = `/teams/${team}/${page}`;
  return (
    <tr>
      <td className="sentence">{page ? <Link to={to}>{summary}</Link> : summary}</td>
      <td>
        {email ?? "the team"}
        {token && <span className="detail">with the token {token}</span>}
        {address && <span className="detail">from {address}</span>}
      </td>
      <td className="nowrap">
        <time dateTime={time}>{moment(time)}</time>
      </td>
    </tr>
  );
}
