import { useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { Loaded } from "../../components/Loaded";
import { BoardLink } from "../../components/links";
import { PageHeader } from "../../components/PageHeader";
import { Downloads, HowToCite } from "../../components/Publish";
import { Section } from "../../components/Section";
import { day } from "../../format/units";
import { ComparisonView, liveComparison } from "../compare/ComparisonView";
import { BoardView } from "../leaderboard/BoardView";

export default function SnapshotPage() {
  const { id } = useParams({ from: "/snapshots/$id" });
  const snapshot = useQuery({
    queryKey: ["snapshot", id],
    queryFn: () => answer(api.GET("/api/v1/snapshots/{id}", { params: { path: { id } } })),
  });
  return (
    <div className="page">
      <Loaded query={snapshot} what="the cited figures">
        {(data) => <Snapshot snapshot={data} />}
      </Loaded>
    </div>
  );
}

function Snapshot({ snapshot }: { snapshot: Schemas["Snapshot"] }) {
  const { id, board, comparison, query, withdrawn } = snapshot;
  const view = board ?? comparison;
  if (!view) return null;
  const today = "See today’s figures";
  return (
    <>
      <PageHeader
        eyebrow={`As cited on ${day(view.imprint.date)}`}
        title={view.imprint.title}
        explanation={
          <>
            Later runs do not change this page.{" "}
            {board && (
              <BoardLink series={board} filters={query}>
                {today}
              </BoardLink>
            )}
            {comparison && (
              <Link to="/compare" search={liveComparison(comparison)}>
                {today}
              </Link>
            )}
          </>
        }
      >
        {view.headline}
      </PageHeader>
      {withdrawn && (
        <p className="notice caution">
          Some runs behind this page have since been deleted, hidden or made private. The figures that rested on them
          are left out. All others are as they were cited.
        </p>
      )}
      {board && <BoardView board={board} frozen />}
      {comparison && <ComparisonView comparison={comparison} frozen />}
      <Section title="Cite this">
        <HowToCite reference={snapshot} />
        <div className="row">
          <Downloads file={(format) => `/api/v1/snapshots/${id}${format === "csv" ? "/export.csv" : ""}`} />
        </div>
      </Section>
    </>
  );
}
