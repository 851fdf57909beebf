import { Link, Outlet, useLocation } from "@tanstack/react-router";
import { useEffect, useRef } from "react";
import { AccountLinks } from "./AccountLinks";
import { FindMachine } from "./FindMachine";
import { ThemeToggle } from "./ThemeToggle";
import "./shell.css";

export function Shell() {
  const section = useLocation({ select: (location) => location.pathname.split("/")[1] });
  const main = useRef<HTMLElement>(null);
  const shownSection = useRef(section);

  // A new page starts at its content for keyboards and screen readers, as it would after a full load.
  useEffect(() => {
    if (shownSection.current !== section) main.current?.focus({ preventScroll: true });
    shownSection.current = section;
  }, [section]);

  return (
    <>
      <header className="masthead">
        <a className="skip" href="#content">
          Skip to content
        </a>
        <div className="frame">
          <Link to="/" className="brand">
            <svg width="24" height="14" viewBox="0 0 24 14" aria-hidden="true">
              <path d="M1 7h22M1 1v12M23 1v12" stroke="currentColor" strokeWidth="2" fill="none" />
              <circle cx="10" cy="7" r="4.5" fill="var(--orange)" />
            </svg>
            trustbench
          </Link>
          <nav className="sections" aria-label="Main">
            <Link to="/leaderboards">Leaderboards</Link>
            <Link to="/compare">Compare</Link>
            <Link to="/platforms">Platforms</Link>
            <Link to="/capacity">Capacity</Link>
            <Link to="/submit">Submit</Link>
            <Link to="/method">Method</Link>
          </nav>
          <FindMachine />
          <AccountLinks />
          <ThemeToggle />
        </div>
      </header>
      <main id="content" className="frame" ref={main} tabIndex={-1}>
        <Outlet />
      </main>
      <footer className="colophon">
        <div className="frame">
          <p>Submitted results are open data under CC BY 4.0. Cited figures remain their authors’.</p>
          <Link to="/method" hash="data">
            Download the data
          </Link>
          <a href="/api/docs">API</a>
        </div>
      </footer>
    </>
  );
}
