import { useQuery } from "@tanstack/react-query";
import { answer, api, type Schemas } from "../../api/client";
import { useSession } from "../../api/session";
import { ConfirmButton } from "../../components/actions";
import { Command } from "../../components/Command";
import { ChoiceField, Field, Form, type Typed } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Section } from "../../components/Section";
import { ACTIONS, Table } from "../../components/Table";
import { When } from "../../components/When";
import { useTeam } from "./useTeam";

const SCOPES = [
  { value: "metrics", label: "metrics: Prometheus and the gate" },
  { value: "read", label: "read: also hosts, runs and incidents" },
  { value: "write", label: "write: also change them" },
];

const HOLDERS = [
  { value: "team", label: "the team" },
  { value: "me", label: "me" },
];

const scrapeConfig = (team: string) => `scrape_configs:
  - job_name: trustbench
    scheme: ${location.protocol.slice(0, -1)}
    metrics_path: /api/v1/teams/${team}/metrics
    authorization:
      credentials_file: /etc/prometheus/trustbench-token
    static_configs:
      - targets: ["${location.host}"]`;

export default function ApiPage() {
  const { team, isMember, isOwner } = useTeam();
  if (!isMember)
    return <PageHeader title="API tokens">Only the team’s members and owners can make API tokens.</PageHeader>;

  function create(typed: Typed) {
    const body = {
      name: typed("name"),
      scopes: [typed("scope") as Schemas["Scope"]],
      expires_in_days: Number(typed("days")) || null,
      team_owned: typed("holder") === "team",
    };
    return answer(api.POST("/api/v1/teams/{team}/tokens", { params: { path: { team } }, body }));
  }

  return (
    <>
      <PageHeader title="API tokens">
        A token lets a script use the <a href="/api/docs">API</a> for this team. A personal one ends when its maker
        leaves, so CI needs one that belongs to the team{isOwner ? "" : ", which an owner can make"}.
      </PageHeader>
      <Form
        inline
        submit="Make token"
        action={create}
        done={({ token }) => (
          <>
            <p>
              <strong>Copy it now: it is shown only once.</strong> Send it as <code>Authorization: Bearer TOKEN</code>.
            </p>
            <Command label="the token">{token}</Command>
          </>
        )}
      >
        <Field label="Token name" name="name" placeholder="Prometheus" maxLength={100} />
        <ChoiceField label="Scope" name="scope" options={SCOPES} />
        {isOwner && <ChoiceField label="Belongs to" name="holder" options={HOLDERS} />}
        <Field
          label="Days until it expires"
          name="days"
          type="number"
          min={1}
          max={3650}
          required={false}
          placeholder="never"
        />
      </Form>
      <Tokens />
      <Section
        title="Gate a roll-out"
        note="Update a few hosts, then ask before the rest. It exits 0 to go on, 5 if hosts are slower or broken, and 6 while too few can be vouched for."
      >
        <Command label="the gate command">{`TRUSTBENCH_API_TOKEN=TOKEN trustbench-agent gate --server ${location.origin} --team ${team} --change bios=VERSION`}</Command>
      </Section>
      <Section
        title="Prometheus"
        note="Hosts, incidents, advisories and the fleet’s median times. Put a metrics token in the credentials file."
      >
        <Command label="the scrape configuration">{scrapeConfig(team)}</Command>
      </Section>
    </>
  );
}

function Tokens() {
  const { team, isOwner } = useTeam();
  const email = useSession().data?.user?.email;
  const list = useQuery({
    queryKey: ["api-tokens", team],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/tokens", { params: { path: { team } } })),
  });
  return (
    <Loaded query={list} what="the tokens">
      {({ tokens }) =>
        tokens.length > 0 && (
          <Table label="API tokens" columns={["Token", "Scope", "Belongs to", "Last used", "Expires", ACTIONS]}>
            <tbody>
              {tokens.map(({ id, name, scopes, created_by, team_owned, last_used_at, expires_at }) => (
                <tr key={id}>
                  <th scope="row">{name}</th>
                  <td>{scopes.join(", ")}</td>
                  <td>
                    {team_owned ? (
                      <>
                        the team<span className="detail">made by {created_by}</span>
                      </>
                    ) : (
                      created_by
                    )}
                  </td>
                  <td>
                    <When time={last_used_at} />
                  </td>
                  <td>
                    <When time={expires_at} />
                  </td>
                  <td className="actions">
                    {isOwner && !team_owned && (
                      <ConfirmButton
                        label="Give to team"
                        subject={name}
                        look="quiet"
                        question={`Give ${name} to the team?`}
                        action={() =>
                          answer(
                            api.PATCH("/api/v1/teams/{team}/tokens/{token}", {
                              params: { path: { team, token: id } },
                              body: { team_owned: true },
                            }),
                          )
                        }
                      >
                        <p>
                          It then works within its scope, whatever becomes of {created_by}, who may still hold a copy.
                        </p>
                      </ConfirmButton>
                    )}
                    {(isOwner || (!team_owned && created_by === email)) && (
                      <ConfirmButton
                        label="Revoke"
                        subject={name}
                        look="quiet"
                        question={`Revoke ${name}?`}
                        action={() =>
                          answer(
                            api.DELETE("/api/v1/teams/{team}/tokens/{token}", {
                              params: { path: { team, token: id } },
                            }),
                          )
                        }
                      >
                        <p>Whatever uses it stops working at once.</p>
                      </ConfirmButton>
                    )}
                  </td>
                </tr>
              ))}
            </tbody>
          </Table>
        )
      }
    </Loaded>
  );
}
