import { Link, Outlet, useParams } from "@tanstack/react-router";
import { PageHeader } from "../../components/PageHeader";
import { SignedIn } from "../account/SignedIn";
import { TeamContext } from "./useTeam";

export default function TeamLayout() {
  const params = { team: useParams({ from: "/teams/$team" }).team };
  return (
    <SignedIn>
      {({ email }, teams) => {
        const team = teams.find(({ id }) => id === params.team);
        if (!team)
          return (
            <PageHeader title="No such team">
              It does not exist, or {email} is not in it. Ask its owner for an invitation, or see{" "}
              <Link to="/teams">your teams</Link>.
            </PageHeader>
          );
        const isMember = team.role !== "viewer";
        return (
          <div className="page" key={team.id}>
            <div className="tabs">
              <nav aria-label="Team">
                <Link to="/teams/$team" params={params} activeOptions={{ exact: true }}>
                  Overview
                </Link>
                <Link to="/teams/$team/incidents" params={params}>
                  Incidents
                </Link>
                <Link to="/teams/$team/hosts" params={params}>
                  Hosts
                </Link>
                {isMember && (
                  <Link to="/teams/$team/enrol" params={params}>
                    Enrol
                  </Link>
                )}
                <Link to="/teams/$team/alerts" params={params}>
                  Alerts
                </Link>
                {isMember && (
                  <Link to="/teams/$team/api" params={params}>
                    API
                  </Link>
                )}
                {team.role === "owner" && (
                  <Link to="/teams/$team/audit-log" params={params}>
                    Audit log
                  </Link>
                )}
                <Link to="/teams/$team/settings" params={params}>
                  Settings
                </Link>
              </nav>
              <p>
                <Link className="plain" to="/teams" title="All your teams" activeOptions={{ exact: true }}>
                  <strong>{team.name}</strong>
                </Link>{" "}
                <span className="tag">{team.role}</span>
              </p>
            </div>
            <TeamContext value={team}>
              <Outlet />
            </TeamContext>
          </div>
        );
      }}
    </SignedIn>
  );
}
