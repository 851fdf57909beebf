#!/bin/sh
# Usage: build.sh deb|rpm AGENT FOLDER
# Packages a static Linux agent that is already built, for whichever processor it was built for.
# PACKAGER names the maintainer, as "Name <address>".
set -eu
umask 022

fail() {
    echo "$1" >&2
    exit 2
}
[ $# = 3 ] || fail "Usage: $0 deb|rpm AGENT FOLDER"
format=$1 agent=$2
here=$(cd "$(dirname "$0")" && pwd)
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../Cargo.toml" | tr - '~')
built=@${SOURCE_DATE_EPOCH:-$(date +%s)}
packager=${PACKAGER:-The trustbench maintainers}

case $(LC_ALL=C readelf --file-header "$agent") in
*X86-64*) deb_arch=amd64 rpm_arch=x86_64 ;;
*AArch64*) deb_arch=arm64 rpm_arch=aarch64 ;;
*) fail "$agent is not a Linux program for x86-64 or arm64." ;;
esac
# The packages declare no dependency on a C library.
if readelf --program-headers "$agent" | grep -q INTERP; then
    fail "$agent is not static. Build it with agent/build-static.sh."
fi

mkdir -p "$3"
out=$(cd "$3" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/files

install -D -m 755 "$agent" "$root/usr/bin/trustbench-agent"
install -D -m 644 "$here/defaults" "$root/etc/default/trustbench-agent"
install -D -m 644 "$here/../../docs/fleets.md" "$root/usr/share/doc/trustbench-agent/fleets.md"

install_unit() {
    mkdir -p "$root$1"
    sed 's|/usr/local/bin/|/usr/bin/|' "$here/trustbench-agent.service" >"$root$1/trustbench-agent.service"
}

case $format in
deb)
    # Before Debian 13, the helpers that the scripts call look for units under /lib.
    install_unit /lib/systemd/system
    install -m 644 "$here/deb/copyright" "$root/usr/share/doc/trustbench-agent/"
    printf 'trustbench-agent (%s) stable; urgency=medium\n\n  * %s\n\n -- %s  %s\n' "$version" \
        "The release's notes list the changes." "$packager" "$(date -uRd "$built")" |
        gzip -9n >"$root/usr/share/doc/trustbench-agent/changelog.gz"
    size=$(du -sk "$root" | cut -f 1)
    install -D -m 755 -t "$root/DEBIAN" "$here/deb/postinst" "$here/deb/prerm" "$here/deb/postrm"
    echo /etc/default/trustbench-agent >"$root/DEBIAN/conffiles"
    (cd "$root" && find lib usr -type f -exec md5sum {} + | sort -k 2 >DEBIAN/md5sums)
    {
        cat "$here/deb/control"
        printf '%s: %s\n' Version "$version" Architecture "$deb_arch" Maintainer "$packager" \
            Installed-Size "$size"
    } >"$root/DEBIAN/control"
    dpkg-deb --root-owner-group -Zxz --build "$root" "$out"
    ;;
rpm)
    install_unit /usr/lib/systemd/system
    install -D -m 644 "$here/../../LICENSE" "$root/usr/share/licenses/trustbench-agent/LICENSE"
    rpmbuild -bb --quiet --target "$rpm_arch-linux" --define "_topdir $work/rpm" \
        --define "_dbpath $work/db" --define "_rpmdir $out" \
        --define "_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm" \
        --define "agent_version $version" --define "agent_files $root" \
        --define "agent_date $(LC_ALL=C date -ud "$built" '+%a %b %d %Y')" \
        --define "packager $packager" "$here/rpm/trustbench-agent.spec"
    ;;
*) fail "The format is deb or rpm, not $format." ;;
esac
