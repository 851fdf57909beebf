import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { useMethod } from "../../api/queries";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Publish } from "../../components/Publish";
import { count } from "../../format/units";
import { seriesName } from "../../format/words";
import { toQuery, type UrlState, useUrlState } from "../../shell/useUrlState";
import { BoardFilters } from "./BoardFilters";
import { BoardView } from "./BoardView";
import { MetricPicker } from "./MetricPicker";

const SERIES = ["bytes", "chunk", "concurrency", "vector", "attester", "bank"];
const FILTERS = ["class", "vendor", "tier", "transport", "profile", "passthrough", "group", "measure", "q"];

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
  const most = useMethod().data?.max_subjects;
  const { metric, rows } = board;
  const anyRanked = rows.some((row) => row.rank !== null);
  const leading = rows.filter((row) => !anyRanked || row.rank !== null);
  const subjects = [...new Set(leading.map((row) => row.subject))].slice(0, most ?? 0);

  return (
    <>
      <PageHeader eyebrow={metric} title={seriesName(board)} explanation={board.explanation}>
        {board.headline}
      </PageHeader>
      {!anyRanked && <Onward board={board} />}
      <BoardFilters board={board} />
      <BoardView board={board}>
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
        {anyRanked && board.software_platforms > 0 && state.class !== "software" && (
          <p className="note">
            Emulators are kept apart:{" "}
            <Link to="." search={{ class: "software" }}>
              see {count(board.software_platforms, "software TPM")}
            </Link>
            .
          </p>
        )}
        {rows.length > 0 && (
          <Publish
            file={(format) => `/api/v1/leaderboards/${metric}/export.${format}${toQuery(query)}`}
            cite={() =>
              answer(api.POST("/api/v1/snapshots/leaderboards/{metric}", { params: { path: { metric }, query } }))
            }
          >
            {subjects.length > 1 && (
              <Link className="button" to="/compare" search={{ subjects: subjects.join(",") }}>
                Compare the first {subjects.length}
              </Link>
            )}
          </Publish>
        )}
      </BoardView>
    </>
  );
}

/** Where to go from a board that ranks nobody. */
function Onward({ board: { elsewhere, applied } }: { board: Schemas["Board"] }) {
  const virtual = applied.class === "virtual";
  return (
    <nav className="notice small" aria-label="Nearest views with data">
      {elsewhere.length > 0 && (
        <p>
          Nearest with data:{" "}
          {elsewhere.map(({ label, metric, query }, index) => (
            <span key={label}>
              {index > 0 && " · "}
              <Link to="/leaderboards/$metric" params={{ metric }} search={query}>
                {label}
              </Link>
            </span>
          ))}
        </p>
      )}
      <p>
        If you have {virtual ? "a cloud machine" : "such a machine"}, yours can be the first:{" "}
        <Link to="/submit" search={virtual ? { system: "cloud" } : {}}>
          measure it and submit the run
        </Link>
        .
      </p>
    </nav>
  );
}
