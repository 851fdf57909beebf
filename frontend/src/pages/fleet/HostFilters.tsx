import { useQuery } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import { Input, type Option, RemovableFilter, Select } from "../../components/fields";
import { type UrlState, useUrlState } from "../../shell/useUrlState";
import { useTeam } from "../team/useTeam";

export const COLUMNS = {
  name: "Host",
  site: "Site",
  rack: "Rack",
  platform: "Platform",
  firmware: "Firmware",
  bios: "BIOS",
  kernel: "Kernel",
  agent: "Agent",
  last_seen: "Last run",
};

const FACETS = ["firmware", "bios", "kernel", "agent", "site", "rack"] as const;
/** Set by links from other pages, and shown as buttons that remove them. */
const LINKED = ["health", "incident", "advisory", "label"];
export const FILTERS = ["q", "state", "flag", "platform", ...FACETS, ...LINKED];

const CONDITIONS: (Option & { sets: UrlState })[] = [
  { value: "", label: "active", sets: {} },
  ...["silent", "outlier", "cloned"].map((flag) => ({ value: flag, label: flag, sets: { flag } })),
  ...["retired", "revoked"].map((state) => ({ value: state, label: state, sets: { state } })),
];

export function HostFilters() {
  const { team } = useTeam();
  const [state, update] = useUrlState();
  const facets = useQuery({
    queryKey: ["host-facets", team],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/host-facets", { params: { path: { team } } })),
  }).data;
  const narrow = (changes: UrlState, replace?: boolean) => update({ ...changes, cursor: undefined }, replace);
  const choice = (name: keyof typeof COLUMNS, options: Option[] = []) =>
    (options.length > 1 || state[name]) && (
      <Select
        key={name}
        label={COLUMNS[name]}
        value={state[name] ?? ""}
        options={[{ value: "", label: "any" }, ...options]}
        onChange={(value) => narrow({ [name]: value })}
      />
    );

  return (
    <div className="controls host-filters">
      <Input
        label="Search"
        type="search"
        placeholder="Name, label or version"
        value={state.q ?? ""}
        onChange={(q, continued) => narrow({ q }, continued)}
      />
      <Select
        label="Condition"
        value={state.flag ?? state.state ?? ""}
        options={CONDITIONS}
        onChange={(chosen) =>
          narrow({ flag: undefined, state: undefined, ...CONDITIONS.find(({ value }) => value === chosen)?.sets })
        }
      />
      {choice(
        "platform",
        facets?.platforms.map(({ id, name }) => ({ value: id, label: name })),
      )}
      {FACETS.map((name) =>
        choice(
          name,
          facets?.[name].map((value) => ({ value, label: value })),
        ),
      )}
      {LINKED.filter((name) => state[name]).map((name) => (
        <RemovableFilter
          key={name}
          onRemove={() => narrow({ [name]: undefined })}
        >{`${name} ${state[name]}`}</RemovableFilter>
      ))}
    </div>
  );
}
