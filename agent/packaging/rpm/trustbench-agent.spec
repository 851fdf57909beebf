# Built by ../build.sh, from files that are final: nothing is compiled or stripped here.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none

Name:      trustbench-agent
Version:   %{agent_version}
Release:   1
Summary:   Benchmark of a host's TPM, attestation and TLS
License:   Apache-2.0
Group:     Applications/System
AutoReq:   no

%description
The agent measures how fast a host's trusted hardware is, and signs the result.
Once the host is enrolled, its service does so daily for the host's fleet.

%install
cp -a "%{agent_files}/." "%{buildroot}"

%preun
if [ "$1" = 0 ] && command -v systemctl >/dev/null; then
    systemctl disable --now trustbench-agent.service || :
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" = 0 ] || systemctl try-restart trustbench-agent.service || :
fi

%files
/usr/bin/trustbench-agent
/usr/lib/systemd/system/trustbench-agent.service
%config(noreplace) /etc/default/trustbench-agent
%doc /usr/share/doc/trustbench-agent
%license /usr/share/licenses/trustbench-agent

%changelog
* %{agent_date} %{packager} - %{version}-1
- The release's notes list the changes.
