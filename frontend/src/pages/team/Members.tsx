import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { useSession } from "../../api/session";
import { ConfirmButton } from "../../components/actions";
import { ChoiceField } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { Section } from "../../components/Section";
import { ACTIONS, Table } from "../../components/Table";
import { day } from "../../format/units";
import { ROLE_OPTIONS, ROLES } from "./roles";
import { useTeam } from "./useTeam";

export function Members() {
  const { team } = useTeam();
  const list = useQuery({
    queryKey: ["members", team],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/members", { params: { path: { team } } })),
  });
  return (
    <Section title="Members" note={`A viewer ${ROLES.viewer}. A member ${ROLES.member}. An owner ${ROLES.owner}.`}>
      <Loaded query={list} what="the members">
        {({ members }) => {
          const owners = members.filter(({ role }) => role === "owner").length;
          return (
            <Table label="Members" columns={["Member", "Role", "Joined", ACTIONS]}>
              <tbody>
                {members.map((member) => (
                  <tr key={member.id}>
                    <th scope="row">
                      {member.name}
                      <span className="detail">{member.email}</span>
                    </th>
                    <td>{member.role}</td>
                    <td className="nowrap">{day(member.joined_at)}</td>
                    <td className="actions">
                      {member.role === "owner" && owners === 1 ? (
                        <span className="muted">the only owner</span>
                      ) : (
                        <MemberActions {...member} />
                      )}
                    </td>
                  </tr>
                ))}
              </tbody>
            </Table>
          );
        }}
      </Loaded>
    </Section>
  );
}

function MemberActions({ id, name, role }: Schemas["Member"]) {
  const { team, isOwner } = useTeam();
  const isSelf = useSession().data?.user?.id === id;
  const navigate = useNavigate();
  const params = { path: { team, user: id } };
  const remove = () => answer(api.DELETE("/api/v1/teams/{team}/members/{user}", { params }));
  return (
    <>
      {isOwner && (
        <ConfirmButton
          label="Change role"
          subject={`of ${name}`}
          look="quiet"
          question={`Change the role of ${name}?`}
          action={(typed) =>
            answer(
              api.PATCH("/api/v1/teams/{team}/members/{user}", {
                params,
                body: { role: typed("role") as Schemas["Role"] },
              }),
            )
          }
        >
          <ChoiceField label="New role" name="role" options={ROLE_OPTIONS.filter(({ value }) => value !== role)} />
        </ConfirmButton>
      )}
      {isSelf && (
        <ConfirmButton
          label="Leave"
          look="quiet"
          question="Leave the team?"
          action={() => remove().then(() => navigate({ to: "/teams" }))}
        >
          <p>Your personal API tokens for it stop working, and you need an invitation to come back.</p>
        </ConfirmButton>
      )}
      {isOwner && !isSelf && (
        <ConfirmButton label="Remove" subject={name} look="quiet" question={`Remove ${name}?`} action={remove}>
          <p>
            They lose access at once, and their personal API tokens stop working. To keep one, first give it to the team
            on the API page. The team’s tokens keep working, so revoke any that they may have copied.
          </p>
        </ConfirmButton>
      )}
    </>
  );
}
