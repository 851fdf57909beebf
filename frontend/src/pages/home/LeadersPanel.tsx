import { Link } from "@tanstack/react-router";
import type { Schemas } from "../../api/client";
import { BoardLink, PlatformLink } from "../../components/links";
import { classOf } from "../../components/platformClass";
import { count, interval, quantity } from "../../format/units";
import { SUITES, seriesName } from "../../format/words";

export function LeadersPanel({ leaders }: { leaders: Schemas["Leaders"] }) {
  const { rows, unit } = leaders;
  const longest = Math.max(...rows.map((row) => row.value));
  return (
    <article className="panel">
      <div>
        <p className="eyebrow">
          {SUITES[leaders.suite]} · {leaders.better} is better
        </p>
        <h3>{seriesName(leaders)}</h3>
      </div>
      {rows.length === 0 ? (
        <p className="note">
          {leaders.headline} <Link to="/submit">Yours can be the first.</Link>
        </p>
      ) : (
        <ol>
          {rows.map((row) => (
            <li key={row.key}>
              <PlatformLink platform={row.platform} />
              <span className="number figure">{quantity(row.value, unit)}</span>
              <div className="bar">
                <div
                  style={{ width: `${(100 * row.value) / longest}%`, background: classOf(row.platform).look.colour }}
                />
              </div>
              <span className="detail">
                {[row.tied && "tied", classOf(row.platform).label, count(row.devices, "device")]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
              <span className="detail number">
                {row.low !== null ? interval(row.low, row.high, unit) : "provisional"}
              </span>
            </li>
          ))}
        </ol>
      )}
      <p className="small">
        <BoardLink series={leaders} filters={{ class: leaders.class ?? undefined }}>
          Whole board<span className="visually-hidden"> for {leaders.title}</span>
        </BoardLink>
        {leaders.platforms > 0 && (
          <span className="muted">
            {" "}
            · {count(leaders.platforms, "platform")}, {leaders.pool.label}
          </span>
        )}
      </p>
    </article>
  );
}
