import { useState } from "react";
import type { Schemas } from "../../api/client";
import { useCatalog } from "../../api/queries";
import { Input, Segments, Select } from "../../components/fields";
import { poolFilters } from "../../components/links";
import { classOf } from "../../components/platformClass";
import { capitalised, paramTitle, paramValue } from "../../format/words";
import { useUrlState } from "../../shell/useUrlState";
import { useLogScale } from "./BoardChart";

const plain = (values: string[]) => values.map((value) => ({ value, label: capitalised(value) }));

export function BoardFilters({ board }: { board: Schemas["Board"] }) {
  const log = useLogScale(board);
  const [state, update] = useUrlState();
  const { applied, available } = board;
  // A board does not name a parameter that is implied, and its default must stay on offer.
  const parameters = useCatalog().data?.find(({ name }) => name === board.metric)?.params ?? {};
  const implied = Object.entries(parameters).filter(([, parameter]) => parameter.implied);
  const defaults = Object.fromEntries(implied.map(([name, parameter]) => [name, parameter.default]));
  const [opened] = useState(
    Boolean(state.vendor || board.traits.some(({ chosen }) => chosen) || state.profile || state.transport),
  );
  const kind = applied.pool.transport ? "tpm" : "cpu";
  const pools = [applied.pool, ...available.pools.filter((pool) => pool.label !== applied.pool.label)];
  // Virtual TPMs are always on offer, so that their empty board can ask for a first result.
  const classes = [...new Set([...available.classes, "virtual" as const])];
  const views = ["trusted", "all"];

  const filter = (name: string, label: string, options: { value: string; label: string }[]) => (
    <Select
      key={name}
      label={label}
      value={state[name] ?? ""}
      options={[{ value: "", label: "Any" }, ...options]}
      onChange={(value) => update({ [name]: value })}
    />
  );

  return (
    <>
      <div className="controls">
        <Input
          label="Search"
          type="search"
          placeholder="Name or processor"
          value={state.q ?? ""}
          onChange={(q, continued) => update({ q }, continued)}
        />
        {filter(
          "class",
          "Class",
          classes.map((value) => ({ value, label: capitalised(classOf({ class: value, kind }).label) })),
        )}
        {Object.entries({ ...defaults, ...board.params }).map(([name, chosen]) => {
          const values = [
            ...new Set([chosen, ...available.series.flatMap((params) => params[name] ?? defaults[name] ?? [])]),
          ];
          const options = values
            .sort((a, b) => Number(a) - Number(b))
            .map((value) => ({ value: String(value), label: paramValue(name, value) }));
          return (
            values.length > 1 && (
              <Select
                key={name}
                label={paramTitle(name)}
                value={String(chosen)}
                options={options}
                onChange={(value) => update({ [name]: value })}
              />
            )
          );
        })}
        <Segments
          label="Submissions"
          value={applied.tier}
          options={plain(views)}
          onChange={(tier) => update({ tier })}
        />
        <Segments
          label="Rank by"
          value={applied.group}
          options={plain(["family", "generation", "platform", ...(kind === "tpm" ? ["firmware"] : [])])}
          onChange={(group) => update({ group })}
        />
        {available.measures.length > 1 && (
          <Segments
            label="Measure"
            value={board.measure}
            options={plain(available.measures)}
            onChange={(measure) => update({ measure })}
          />
        )}
      </div>
      <details className="folded" open={opened}>
        <summary>More filters · showing {applied.pool.label}</summary>
        <div className="controls">
          <Select
            label="Measured with"
            value={applied.pool.label}
            options={plain(pools.map((pool) => pool.label))}
            onChange={(label) =>
              update({ ...poolFilters(pools.find((pool) => pool.label === label) ?? applied.pool), class: state.class })
            }
          />
          {filter(
            "vendor",
            "Vendor",
            available.vendors.map((value) => ({ value, label: value })),
          )}
          {filter("tier", "Tier", plain([...new Set([...views, ...available.tiers])]))}
          {board.traits.map(({ name, label, chosen, values }) =>
            filter(
              name,
              label,
              [...new Set([...values, chosen ?? []].flat())].map((value) => ({ value, label: value })),
            ),
          )}
          <Segments
            label="Scale"
            value={log ? "log" : "linear"}
            options={plain(["linear", "log"])}
            onChange={(scale) => update({ scale })}
          />
          <button
            type="button"
            className="button"
            onClick={() => update(Object.fromEntries(Object.keys(state).map((name) => [name, undefined])))}
          >
            Reset
          </button>
        </div>
      </details>
    </>
  );
}
