import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { useMethod } from "../../api/queries";
import { spansDecades } from "../../charts/axis";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Section } from "../../components/Section";
import { count } from "../../format/units";
import { matchesSearch, seriesName } from "../../format/words";
import { toQuery, type UrlState, useUrlState } from "../../shell/useUrlState";
import { BoardChart } from "./BoardChart";
import { BoardFilters } from "./BoardFilters";
import { CitedTable, RankTable } from "./BoardTables";
import { boardAnswer, rowName } from "./boardAnswer";
import { MetricPicker } from "./MetricPicker";
import { useFirmwares } from "./useFirmwares";
import "./leaderboard.css";

const SERIES = ["bytes", "chunk", "concurrency", "vector", "attester", "bank"];
const FILTERS = ["class", "vendor", "tier", "transport", "profile", "passthrough", "group", "measure"];

export default function LeaderboardPage() {
  const { metric } = useParams({ from: "/leaderboards/$metric" });
  const [state] = useUrlState();
  const method = useMethod();
  const names = [...SERIES, ...FILTERS, ...(method.data?.traits ?? [])];
  const query = Object.fromEntries(names.map((name) => [name, state[name] || undefined]));
  const board = useQuery({
    queryKey: ["board", metric, query],
    queryFn: () => answer(api.GET("/api/v1/leaderboards/{metric}", { params: { path: { metric }, query } })),
    placeholderData: keepPreviousData,
    // The address may hold a filter whose name has not arrived yet.
    enabled: !method.isPending || Object.keys(state).length === 0,
  });

  return (
    <div className="board-layout">
      <MetricPicker metric={metric} />
      <div className="page" aria-busy={board.isPlaceholderData}>
        <Loaded query={board} what="the leaderboard">
          {(data) => <Board board={data} query={query} />}
        </Loaded>
      </div>
    </div>
  );
}

function Board({ board, query }: { board: Schemas["Board"]; query: UrlState }) {
  const [state] = useUrlState();
  const method = useMethod().data;
  const firmwaresOf = useFirmwares();
  const rows = board.rows.filter((row) =>
    matchesSearch([rowName(row), row.platform.vendor, ...firmwaresOf(row)].join(" "), state.q),
  );
  const measured = rows.filter((row) => row.kind !== "cited");
  const cited = rows.filter((row) => row.kind === "cited");
  const anyRanked = measured.some((row) => row.rank !== null);
  const charted = anyRanked ? measured : rows;
  const log = state.scale ? state.scale === "log" : spansDecades(charted.map((row) => row.value));
  const download = (format: string) => `/api/v1/leaderboards/${board.metric}/export.${format}${toQuery(query)}`;
  const subjects = [...new Set(rows.map((row) => row.subject))].slice(0, 6);

  return (
    <>
      <PageHeader eyebrow={board.metric} title={seriesName(board)} explanation={board.explanation}>
        {boardAnswer(board)}
      </PageHeader>
      <BoardFilters board={board} log={log} />
      {rows.length === 0 ? <EmptyBoard board={board} /> : <BoardChart board={board} rows={charted} log={log} />}
      {measured.length > 0 && (
        <>
          <RankTable board={board} rows={measured} />
          <p className="note">
            {board.statistic === "p5" &&
              "A run counts with its 5th-percentile round, which other work on the machine disturbs least. "}
            Each device has one vote, and a platform’s figure is the median vote.{" "}
            {method && `Under ${method.devices_for_interval} devices it is provisional. `}
            “=” marks a tie, and a “close” row cannot be told from the one above it.{" "}
            <Link to="/method" hash="ranking">
              How ranking works
            </Link>
          </p>
        </>
      )}
      {board.omitted > 0 && (
        <p className="note">
          Left out, as having the fewest devices: {count(board.omitted, "unproven row")}.{" "}
          {board.applied.tier === "trusted" ? (
            <Link to="." search={{ ...state, tier: "all" }}>
              See all submissions
            </Link>
          ) : (
            "A filter brings them back."
          )}
        </p>
      )}
      {!anyRanked && rows.length > 0 && !state.q && (
        <p className="note">
          A ranking starts with one run. <Link to="/submit">Yours can be the first.</Link>
        </p>
      )}
      {board.software_platforms > 0 && state.class !== "software" && (
        <p className="note">
          Emulators are kept apart:{" "}
          <Link to="." search={{ class: "software" }}>
            see {count(board.software_platforms, "software TPM")}
          </Link>
          .
        </p>
      )}
      {rows.length > 0 && (
        <div className="row">
          {subjects.length > 1 && (
            <Link className="button" to="/compare" search={{ subjects: subjects.join(",") }}>
              Compare the first {subjects.length}
            </Link>
          )}
          <a className="button" href={download("csv")} download>
            Download CSV
          </a>
          <a className="button" href={download("json")} download>
            Download JSON
          </a>
        </div>
      )}
      {cited.length > 0 && (
        <Section
          title="Cited figures"
          note="Published by others, with their own methods. They give context and never enter a rank."
        >
          <CitedTable board={board} rows={cited} />
        </Section>
      )}
    </>
  );
}

function EmptyBoard({ board }: { board: Schemas["Board"] }) {
  const [state] = useUrlState();
  const filtered = Object.values(state).some(Boolean);
  const virtual = state.class === "virtual" && board.applied.pool.transport;
  let headline = filtered ? "No result matches these filters." : "Nobody has measured this yet.";
  if (board.rows.length > 0) headline = `No platform matches “${state.q}”.`;
  else if (virtual) headline = "No virtual TPM has a published figure here yet.";
  return (
    <div className="notice">
      <strong>{headline}</strong>
      <p>
        {virtual ? "If you have a cloud machine with a vTPM, yours" : "If you have such a machine, yours"} can be the
        first: <Link to="/submit">measure it and submit the run</Link>.{" "}
        {filtered && (
          <>
            Or{" "}
            <Link to="." search={{}}>
              clear the filters
            </Link>
            .
          </>
        )}
      </p>
    </div>
  );
}
