import { useState } from "react";
import type { Schemas } from "../../api/client";
import { usePlatforms } from "../../api/queries";
import { Select } from "../../components/fields";
import { classOf } from "../../components/platformClass";
import { capitalised } from "../../format/words";

const CLASSES = (["discrete", "firmware", "virtual"] as const).map((name) => ({
  value: `class:${name}`,
  label: `${capitalised(name)} TPMs`,
  group: "A whole class",
}));

interface Props {
  chosen: string[];
  most?: number;
  onAdd: (subject: string) => void;
}

/** Choosing and adding are separate steps, so that arrowing through the menu adds nothing. */
export function SubjectPicker({ chosen, most, onAdd }: Props) {
  const [subject, setSubject] = useState("");
  const options = [...CLASSES, ...(usePlatforms().data ?? []).flatMap(optionsFor)].filter(
    (option) => !chosen.includes(option.value),
  );
  if (most && chosen.length >= most) return <p className="note">{most} is the most. Remove one to add another.</p>;
  return (
    <>
      <Select
        label="Platform or firmware"
        value={subject}
        options={[{ value: "", label: "Choose…" }, ...options]}
        onChange={setSubject}
      />
      <button
        type="button"
        className="button"
        disabled={!subject}
        onClick={() => {
          onAdd(subject);
          setSubject("");
        }}
      >
        Add
      </button>
    </>
  );
}

function optionsFor(platform: Schemas["PlatformListing"]) {
  const group = capitalised(classOf(platform).label);
  const whole = platform.compare.map((value) => ({
    value,
    group,
    label: value.startsWith("cited:") ? `${platform.name} (cited: ${value.split("@")[1]})` : platform.name,
  }));
  const versions = platform.devices > 0 && platform.firmwares.length > 1 ? platform.firmwares : [];
  return [
    ...whole,
    ...versions.map((firmware) => ({
      value: `platform:${platform.id}@${firmware}`,
      label: `${platform.name}, firmware ${firmware}`,
      group,
    })),
  ];
}
