import type { Schemas } from "../../api/client";

export function Ranking({ method }: { method: Schemas["Method"] }) {
  return (
    <ol>
      <li>
        <strong>One device, one vote:</strong> the median of its last {method.recent_runs} runs on its latest firmware.
      </li>
      <li>
        <strong>A platform’s figure</strong> is the median vote. From {method.devices_for_interval} devices it has a{" "}
        {method.confidence * 100}% interval, from order statistics; with fewer it is provisional.
      </li>
      <li>
        <strong>Ties.</strong> Platforms share a rank when none of them can be told from the others. TPM drivers poll,
        so hardware TPMs within {method.polling_gap_ms} ms tie too.
      </li>
      <li>
        <strong>Like with like.</strong> Direct access, a resource manager, Windows, passthrough and the quick profile
        are ranked apart. A platform that was only measured another way is listed below the ranks.
      </li>
      <li>
        <strong>Trusted first.</strong> Keys are free, so anyone could sign invented numbers. A board opens on its
        trusted results where they hold {method.trusted_platforms_to_rank} platforms, with the community’s figure beside
        each. On every page, an unproven figure only fills a gap, and never replaces a trusted one.
      </li>
      <li>
        <strong>No source dominates.</strong> In one row, an address or team casts at most {method.caps.sender}{" "}
        community votes, or {method.caps["cloud-tpm"]} for verified cloud TPMs, and a TDX machine casts{" "}
        {method.caps["tdx-machine"]}. Hosts that prove the same TPM are one device.
      </li>
      <li>
        <strong>The score</strong> is 100 times the geometric mean of speed against a fixed baseline, Infineon’s
        SLB9670, over random numbers, SHA-256, ECDSA and RSA signatures and ECC key creation. A platform that lacks one
        has no score.
      </li>
    </ol>
  );
}
