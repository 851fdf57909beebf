import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { ConfirmButton } from "../../components/actions";
import { Command } from "../../components/Command";
import { Field, Form } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Section } from "../../components/Section";
import { ACTIONS, Table } from "../../components/Table";
import { When } from "../../components/When";
import { fromNow } from "../../format/units";
import { useTeam } from "./useTeam";

const SERVER = `--server ${location.origin}`;

export default function EnrolPage() {
  const { team, isMember } = useTeam();
  if (!isMember)
    return <PageHeader title="Enrol hosts">Only the team’s members and owners can enrol hosts.</PageHeader>;
  const params = { path: { team } };
  return (
    <>
      <PageHeader title="Enrol hosts">
        <Link to="/submit">Install the agent</Link>, make a token, and run one command on each host. A token serves any
        number of hosts until it expires.
      </PageHeader>
      <Form
        inline
        submit="Make token"
        action={(typed) =>
          answer(
            api.POST("/api/v1/teams/{team}/enrolment-tokens", {
              params,
              body: { name: typed("name"), expires_in_days: Number(typed("days")) },
            }),
          )
        }
        done={({ token }) => (
          <>
            <p>
              <strong>Copy it now: the token is shown only once.</strong> Add <code>--name</code>, <code>--site</code>,{" "}
              <code>--rack</code> or <code>--label KEY=VALUE</code> to label the host. With <code>--token-file</code>{" "}
              the token stays out of the shell’s history.
            </p>
            <Command label="the enrol command">{`sudo trustbench-agent enroll ${SERVER} --token ${token}`}</Command>
          </>
        )}
      >
        <Field label="Token name" name="name" placeholder="Frankfurt roll-out" maxLength={100} />
        <Field label="Days until it expires" name="days" type="number" min={1} max={365} defaultValue={30} />
      </Form>
      <Tokens />
      <Section
        title="Measure every day"
        note="The service measures daily and after a firmware or kernel change, and keeps results through an outage. With the deb or rpm package, skip the first line, which takes the unit file from a checkout of trustbench."
      >
        <Command label="the service commands">
          {
            "sudo install -m 644 agent/packaging/trustbench-agent.service /etc/systemd/system/\nsudo systemctl enable --now trustbench-agent"
          }
        </Command>
        <p className="small">Or measure once, now:</p>
        <Command label="the command for one run">sudo trustbench-agent daemon --once</Command>
        <p className="small">See whether a host’s runs arrive:</p>
        <Command label="the status command">sudo trustbench-agent status</Command>
        <p className="small">
          On Windows, save the token as <code>token.txt</code>. This script, released with the agent, enrols the host
          and schedules its runs. It has not yet met real Windows.
        </p>
        <Command label="the Windows command">{`.\\install-task.ps1 -Agent .\\trustbench-agent.exe -Server ${location.origin} -TokenFile token.txt`}</Command>
      </Section>
      <Section
        title="Claim a host"
        note="For a machine that has already submitted public runs. It proves that it holds their key, and joins the team with its history."
      >
        <Form
          inline
          submit="Make a claim code"
          action={() => answer(api.POST("/api/v1/teams/{team}/claim-codes", { params }))}
          done={({ code, expires_at }) => (
            <>
              <p>
                Run this on the host, as the user who submitted its runs. It works once, and expires{" "}
                {fromNow(expires_at)}.
              </p>
              <Command label="the claim command">{`trustbench-agent claim ${code} ${SERVER}`}</Command>
            </>
          )}
        />
      </Section>
    </>
  );
}

function Tokens() {
  const { team } = useTeam();
  const tokens = useQuery({
    queryKey: ["enrolment-tokens", team],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/enrolment-tokens", { params: { path: { team } } })),
  });
  return (
    <Loaded query={tokens} what="the tokens">
      {(all) =>
        all.length > 0 && (
          <Table label="Enrolment tokens" columns={["Token", { number: "Uses" }, "Made", "Ends", ACTIONS]}>
            <tbody>
              {all.map((token) => (
                <TokenRow key={token.id} {...token} />
              ))}
            </tbody>
          </Table>
        )
      }
    </Loaded>
  );
}

function TokenRow({ id, name, uses, created_at, expires_at, revoked_at }: Schemas["EnrolmentTokenOut"]) {
  const { team } = useTeam();
  const ended = revoked_at ? "revoked" : Date.parse(expires_at) < Date.now() && "expired";
  return (
    <tr>
      <th scope="row">{name}</th>
      <td className="number">{uses.toLocaleString("en")}</td>
      <td>
        <When time={created_at} />
      </td>
      <td>{ended ? <span className="tag">{ended}</span> : <When time={expires_at} />}</td>
      <td className="actions">
        {!ended && (
          <ConfirmButton
            label="Revoke"
            subject={name}
            look="quiet"
            question={`Revoke ${name}?`}
            action={() =>
              answer(api.DELETE("/api/v1/teams/{team}/enrolment-tokens/{id}", { params: { path: { team, id } } }))
            }
          >
            <p>No more hosts can enrol with it. Those that have stay in the fleet.</p>
          </ConfirmButton>
        )}
      </td>
    </tr>
  );
}
