import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";

/** The longest query that the service takes. */
export const MAX_QUERY = 200;

export function FindMachine() {
  const navigate = useNavigate();
  const [text, setText] = useState("");
  return (
    <search className="find">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void navigate({ to: "/platforms", search: { q: text.trim() } });
          setText("");
        }}
      >
        <input
          type="search"
          aria-label="Find my machine"
          placeholder="Find my machine: 5800X"
          maxLength={MAX_QUERY}
          autoCapitalize="off"
          spellCheck={false}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      </form>
    </search>
  );
}
