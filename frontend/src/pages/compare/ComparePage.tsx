import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import { useMethod } from "../../api/queries";
import { Segments, Select } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { Marker, seriesLook } from "../../components/Marker";
import { PageHeader } from "../../components/PageHeader";
import { PresetLinks } from "../../components/PresetLinks";
import { Publish } from "../../components/Publish";
import { useUrlState } from "../../shell/useUrlState";
import { ComparisonView } from "./ComparisonView";
import { SubjectPicker } from "./SubjectPicker";

const MEASURES = [
  { value: "latency", label: "Latency" },
  { value: "throughput", label: "Throughput" },
];

export default function ComparePage() {
  const [state, update] = useUrlState();
  const subjects = [...new Set(state.subjects?.split(",").filter(Boolean))];
  const most = useMethod().data?.max_subjects;
  const baseline = subjects.find((subject) => subject === state.baseline) ?? subjects[0] ?? "";
  const measure = state.measure === "throughput" ? "throughput" : "latency";
  const query = { subject: subjects, baseline, measure } as const;
  const comparison = useQuery({
    queryKey: ["compare", query],
    queryFn: () => answer(api.GET("/api/v1/compare", { params: { query } })),
    enabled: subjects.length > 0,
    placeholderData: subjects.length > 0 ? keepPreviousData : undefined,
  });
  const named = subjects.map((value) => ({
    value,
    label: comparison.data?.subjects.find(({ key }) => key === value)?.name ?? value,
  }));
  const search = new URLSearchParams([
    ...subjects.map((subject) => ["subject", subject]),
    ["baseline", baseline],
    ["measure", measure],
  ]);

  return (
    <div className="page">
      <PageHeader
        title="Compare"
        explanation={`${most ? `Up to ${most}` : "Several"} platforms, firmware versions or runs, against a baseline of your choice.`}
      >
        {subjects.length === 0
          ? "Start from a ready-made comparison, or add two platforms of your own."
          : comparison.data?.headline}
      </PageHeader>
      <div className="stack">
        <PresetLinks />
        <div className="controls">
          <SubjectPicker
            chosen={subjects}
            most={most}
            onAdd={(subject) => update({ subjects: [...subjects, subject].join(",") })}
          />
          {subjects.length > 1 && (
            <Select
              label="Baseline"
              value={baseline}
              options={named}
              onChange={(value) => update({ baseline: value })}
            />
          )}
          {subjects.length > 0 && (
            <Segments
              label="Measure"
              value={measure}
              options={MEASURES}
              onChange={(value) => update({ measure: value })}
            />
          )}
        </div>
        <ul className="subjects" aria-label="Being compared">
          {named.map(({ value, label }, index) => (
            <li key={value}>
              <span className="marked">
                <Marker look={seriesLook(index)} />
                <span>{label}</span>
              </span>
              <button
                type="button"
                className="button quiet"
                aria-label={`Remove ${label}`}
                onClick={() => update({ subjects: subjects.filter((other) => other !== value).join(",") })}
              >
                ×
              </button>
            </li>
          ))}
        </ul>
      </div>
      {subjects.length > 0 && (
        <Loaded query={comparison} what="the comparison">
          {(data) => (
            <ComparisonView comparison={data}>
              {data.series.length > 0 && (
                <Publish
                  file={(format) => `/api/v1/compare/export.${format}?${search}`}
                  cite={() => answer(api.POST("/api/v1/snapshots/compare", { params: { query } }))}
                />
              )}
            </ComparisonView>
          )}
        </Loaded>
      )}
    </div>
  );
}
