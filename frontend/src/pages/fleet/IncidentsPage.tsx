import { useQuery } from "@tanstack/react-query";
import { answer, api, type Schemas } from "../../api/client";
import { Segments } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Pager } from "../../components/Pager";
import { count } from "../../format/units";
import { useUrlState } from "../../shell/useUrlState";
import { useTeam } from "../team/useTeam";
import { IncidentList } from "./IncidentList";

interface View {
  value: string;
  label: string;
  status: Schemas["IncidentStatus"][];
  /** Completes "2 incidents …". */
  ending: string;
}

const ONGOING: View = {
  value: "",
  label: "Ongoing",
  status: ["open", "acknowledged"],
  ending: "still affecting hosts",
};
const VIEWS: View[] = [
  ONGOING,
  { value: "accepted", label: "Accepted", status: ["accepted"], ending: "accepted as the new baseline" },
  { value: "resolved", label: "Resolved", status: ["resolved"], ending: "resolved" },
  { value: "all", label: "All", status: [], ending: "on record" },
];

export default function IncidentsPage() {
  const { team } = useTeam();
  const [{ status, cursor }, update] = useUrlState();
  const view = VIEWS.find(({ value }) => value === status) ?? ONGOING;
  const query = { status: view.status, cursor };
  const list = useQuery({
    queryKey: ["incidents", team, query],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/incidents", { params: { path: { team }, query } })),
    refetchInterval: 30_000,
  });
  const found = list.data?.incidents.length;
  const more = list.data?.next_cursor || cursor ? "More than " : "";
  return (
    <>
      <PageHeader
        title="Incidents"
        explanation="An incident is one cause that made hosts slower, stall or fail, however many hosts and operations it touches."
      >
        {found === undefined
          ? "…"
          : `${found === 0 ? "No incident is" : more + count(found, "incident is", "incidents are")} ${view.ending}.`}
      </PageHeader>
      <div className="controls">
        <Segments
          label="Show"
          value={view.value}
          options={VIEWS}
          onChange={(value) => update({ status: value, cursor: undefined })}
        />
      </div>
      <Loaded query={list} what="the incidents">
        {({ incidents, next_cursor }) => (
          <>
            <IncidentList incidents={incidents} />
            <Pager next={next_cursor} first="Latest incidents" further="Earlier incidents" />
          </>
        )}
      </Loaded>
    </>
  );
}
