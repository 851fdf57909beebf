import type { Schemas } from "../../api/client";

export function Ranking({ method }: { method: Schemas["Method"] }) {
  return (
    <ol>
      <li>
        <strong>Each device has one vote.</strong> The vote is the median of its last {method.recent_runs} runs on its
        latest firmware.
      </li>
      <li>
        <strong>A platform’s figure is its median vote.</strong> A platform is one kind of hardware, such as a model of
        chip. With {method.devices_for_interval} devices the figure gets a {method.confidence * 100}% interval. With
        fewer it is provisional.
      </li>
      <li>
        <strong>Platforms that cannot be told apart share a rank.</strong> A TPM’s driver only checks for an answer now
        and then. So hardware TPMs within {method.polling_gap_ms} ms of each other also tie.
      </li>
      <li>
        <strong>Only like is ranked with like.</strong> Runs on Windows, through a resource manager or with the quick
        profile each have their own ranking. So do chips that are passed through to a virtual machine. A platform that
        was only measured in another way is listed below the ranks.
      </li>
      <li>
        <strong>Trusted results come first.</strong> Anyone can make a key and sign invented numbers. A result is
        trusted if it comes from a published study, proves its hardware or has the operator’s approval. Other results
        are ranked only while a board has fewer than {method.trusted_platforms_to_rank} trusted platforms. They never
        replace a trusted figure.
      </li>
      <li>
        <strong>No sender dominates.</strong> One address or team has at most {method.caps.sender} unproven votes in a
        row. It has {method.caps["cloud-tpm"]} from verified cloud TPMs. All the TDX guests on one machine have{" "}
        {method.caps["tdx-machine"]}. Hosts that prove the same TPM count as one device.
      </li>
      <li>
        <strong>The score sums up five operations.</strong> They are random numbers, SHA-256, two kinds of signature and
        creating an ECC key. The score is the geometric mean of their speeds, with Infineon’s SLB9670 at 100. A platform
        that lacks one of them has no score.
      </li>
    </ol>
  );
}
