import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { answer, api } from "../../api/client";
import { ConfirmButton } from "../../components/actions";
import { Field, Form, type Typed } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Section } from "../../components/Section";
import { Retention } from "../fleet/Retention";
import { Invitations } from "./Invitations";
import { Members } from "./Members";
import { useTeam } from "./useTeam";

export default function SettingsPage() {
  const { team, isOwner } = useTeam();
  const settings = useQuery({
    queryKey: ["fleet-settings", team],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/fleet-settings", { params: { path: { team } } })),
  });
  return (
    <Loaded query={settings} what="the settings">
      {({ publish, keep_samples_days }) => (
        <>
          <PageHeader title="Settings">
            {publish
              ? "The fleet’s runs are public. Its labels and incidents are seen only by the people below."
              : "The fleet is private: only the people below see its hosts, runs and incidents."}
          </PageHeader>
          <Members />
          {isOwner && (
            <>
              <Invitations />
              <Publishing publish={publish} />
              <Retention publish={publish} keep_samples_days={keep_samples_days} />
              <Ownership />
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

function Publishing({ publish }: { publish: boolean }) {
  const { team } = useTeam();
  const action = () =>
    answer(api.PUT("/api/v1/teams/{team}/fleet-settings", { params: { path: { team } }, body: { publish: !publish } }));
  return (
    <Section
      title="Public results"
      note="Published runs count on the leaderboards and are open data. Host names, labels and the team’s name never are."
    >
      <div>
        {publish ? (
          <ConfirmButton label="Make private" question="Make the fleet’s runs private?" action={action}>
            <p>They leave the boards and later dumps. Copies that others have already taken remain theirs.</p>
          </ConfirmButton>
        ) : (
          <ConfirmButton label="Publish runs" question="Publish the fleet’s runs?" action={action}>
            <p>
              Every run, past and future, becomes open data under CC BY 4.0, with its host’s hardware, firmware and
              kernel versions. You can stop later, but not recall copies.
            </p>
          </ConfirmButton>
        )}
      </div>
    </Section>
  );
}

function Ownership() {
  const { team, name } = useTeam();
  const navigate = useNavigate();
  const params = { path: { team } };

  async function remove(typed: Typed) {
    if (typed("name").trim() !== name) throw new Error(`That is not the team’s name, which is ${name}.`);
    await answer(api.DELETE("/api/v1/teams/{team}", { params }));
    await navigate({ to: "/teams" });
  }

  return (
    <Section title="The team">
      <Form
        inline
        keep
        submit="Rename"
        action={(typed) => answer(api.PATCH("/api/v1/teams/{team}", { params, body: { name: typed("name") } }))}
        done={() => "Renamed."}
      >
        <Field label="Team name" name="name" maxLength={100} defaultValue={name} />
      </Form>
      <div>
        <ConfirmButton label="Delete team" look="danger" question={`Delete ${name}?`} action={remove}>
          <p>
            Its hosts, private runs, incidents, tokens and channels are deleted for everyone. Published runs stay. This
            cannot be undone.
          </p>
          <Field label="Type the team’s name" name="name" />
        </ConfirmButton>
      </div>
    </Section>
  );
}
