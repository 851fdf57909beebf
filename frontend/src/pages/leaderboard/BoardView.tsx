import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Schemas } from "../../api/client";
import { useMethod } from "../../api/queries";
import { Section } from "../../components/Section";
import { BoardChart } from "./BoardChart";
import { CitedTable, RankTable } from "./BoardTables";
import "./leaderboard.css";

interface Props {
  board: Schemas["Board"];
  /** A snapshot, to which nothing of today's data may be added. */
  frozen?: boolean;
  /** Shown between the ranking and the cited figures. */
  children?: ReactNode;
}

export function BoardView({ board, frozen = false, children }: Props) {
  const method = useMethod().data;
  const measured = board.rows.filter((row) => row.kind !== "cited");
  const cited = board.rows.filter((row) => row.kind === "cited");
  return (
    <>
      {board.rows.length > 0 && <BoardChart board={board} />}
      {measured.length > 0 && (
        <>
          <RankTable board={board} rows={measured} frozen={frozen} />
          <p className="note">
            {board.statistic === "p5" &&
              "A run counts with its 5th-percentile round, which other work on the machine disturbs least. "}
            Each device has one vote, and a row’s figure is the median vote.{" "}
            {method && `Under ${method.devices_for_interval} devices it is provisional. `}
            “=” marks a tie, and a “close” row cannot be told from the one above it.{" "}
            <Link to="/method" hash="ranking">
              How ranking works
            </Link>
          </p>
        </>
      )}
      {children}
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
