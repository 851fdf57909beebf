import { answer, api, type Schemas } from "../../api/client";
import { ActionButton, ConfirmButton } from "../../components/actions";
import { Field } from "../../components/Form";
import { Section } from "../../components/Section";
import { count } from "../../format/units";
import { useTeam } from "../team/useTeam";

export function Retention({ publish, keep_samples_days: days }: Schemas["FleetSettings-Output"]) {
  const params = { path: { team: useTeam().team } };
  const keep = (keep_samples_days: number | null) =>
    answer(api.PUT("/api/v1/teams/{team}/fleet-settings", { params, body: { publish, keep_samples_days } }));
  return (
    <Section
      title="Retention"
      note={
        days
          ? `After ${count(days, "day")}, a private run drops its samples and evidence and keeps its figures.`
          : "Every run is kept whole."
      }
    >
      <div className="row">
        <ConfirmButton
          label={days ? "Change the age" : "Drop old samples"}
          question="Drop the samples of old private runs?"
          action={(typed) => keep(Number(typed("days")))}
        >
          <p>
            Histories and detection work as before, in a seventh of the space. Such a run can no longer be downloaded,
            checked or published. Older runs lose their samples within minutes, and this cannot be undone.
          </p>
          <Field
            label="Days to keep samples"
            name="days"
            type="number"
            min={1}
            max={36500}
            defaultValue={days ?? 365}
          />
        </ConfirmButton>
        {days && <ActionButton label="Keep everything from now on" action={() => keep(null)} />}
      </div>
    </Section>
  );
}
