import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { Select } from "../../components/fields";
import { grouped } from "../../format/groups";
import { SUITES } from "../../format/words";
import { type UrlState, useUrlState } from "../../shell/useUrlState";

function useBoards(query: UrlState) {
  return useQuery({
    queryKey: ["boards", query],
    queryFn: async () => (await answer(api.GET("/api/v1/leaderboards", { params: { query } }))).boards,
    placeholderData: keepPreviousData,
  }).data;
}

/** What a board has, where it ranks nobody. */
function markOf(board: Schemas["BoardListing"]): string | undefined {
  if (board.platforms > 0) return undefined;
  return board.cited_platforms > 0 ? "cited" : board.software_platforms > 0 ? "software" : "empty";
}

/** A list beside the board, or a menu above it on a narrow screen. */
export function MetricPicker({ metric }: { metric: string }) {
  const [state] = useUrlState();
  const unfiltered = useBoards({}) ?? [];
  const filtered = useBoards({ class: state.class, vendor: state.vendor });
  const navigate = useNavigate();

  // Filters carry over within a suite. Another suite ranks other things, and they would empty its board.
  const suiteOf = (name: string) => unfiltered.find((entry) => entry.metric === name)?.suite;
  const keepsFilters = (name: string) => suiteOf(name) === suiteOf(metric) && suiteOf(name) !== "task";
  const destination = (name: string) => ({
    to: "/leaderboards/$metric" as const,
    params: { metric: name },
    search: keepsFilters(name)
      ? { class: state.class, vendor: state.vendor, tier: state.tier, group: state.group }
      : {},
  });
  const metrics = unfiltered.map((board, index) => ({
    ...board,
    name: board.metric,
    mark: markOf((keepsFilters(board.metric) && filtered?.[index]) || board),
  }));

  return (
    <div>
      <nav className="metric-list" aria-label="Metrics">
        {grouped(metrics, (entry) => entry.suite).map(([suite, entries]) => (
          <div key={suite}>
            <p className="eyebrow">{SUITES[suite]}</p>
            <ul>
              {entries.map(({ name, title, mark }) => (
                <li key={name}>
                  <Link {...destination(name)} activeOptions={{ includeSearch: false }}>
                    {title} {mark && <span className="tag">{mark}</span>}
                  </Link>
                </li>
              ))}
            </ul>
          </div>
        ))}
      </nav>
      <div className="metric-select">
        <Select
          label="Metric"
          value={metric}
          options={metrics.map(({ name, title, suite, mark }) => ({
            value: name,
            label: mark ? `${title} (${mark})` : title,
            group: SUITES[suite],
          }))}
          onChange={(name) => navigate(destination(name))}
        />
      </div>
    </div>
  );
}
