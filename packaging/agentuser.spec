Name:           agentuser
Version:        0.1.0
Release:        1%{?dist}
Summary:        Run an AI agent as a temporary user, and undo what it did
License:        ISC
Source0:        %{name}-%{version}.tar.gz
ExcludeArch:    %{ix86} %{arm}

BuildRequires:  gcc make systemd-rpm-macros
BuildRequires:  inih-devel libcurl-devel libseccomp-devel libuuid-devel pam-devel
BuildRequires:  json-c-devel libyaml-devel xxhash-devel
Requires:       diffutils json-c libcurl libyaml pam
Requires(post): coreutils grep sed shadow-utils
Requires(preun): coreutils sed
Recommends:     ca-certificates logrotate
Suggests:       wl-clipboard xclip

%global places STATIC= PREFIX=%{_prefix} BINDIR=%{_bindir} LIBEXECDIR=%{_libexecdir}/%{name} NSSDIR=%{_libdir}

%description
agentuser is sudo pointed downward. It runs an agent, or any command, as a
temporary Unix user with a subset of the caller's rights. The command works on
the real files; what it creates is tagged, and what it changes or deletes can
be listed, shown and undone.

%prep
%autosetup

%build
%set_build_flags
%make_build %{places}

%install
%set_build_flags
%make_install %{places}
# Of use with Debian's pam-auth-update and without systemd.
rm -rf %{buildroot}%{_datadir}/pam-configs %{buildroot}%{_sysconfdir}/cron.d
# Shared objects must be executable for rpm to strip them and find what they need.
find %{buildroot}%{_libdir} -name '*.so*' -exec chmod 755 {} +
find %{buildroot} -type d \( -name %{name} -o -path '%{buildroot}*/%{name}/*' \) \
    -printf '%%%%dir /%%P\n' -o ! -type d -printf '/%%P\n' |
    sed -e 's|^%{_sysconfdir}/|%%config(noreplace) &|' -e 's|^%{_mandir}/.*|&*|' >installed

%post
getent group agentuser >/dev/null || groupadd --system agentuser
%{_libexecdir}/%{name}/nsswitch enable %{_sysconfdir}/nsswitch.conf
# No distribution's presets know the timer, and without it a crash's grants would stay.
if [ $1 -eq 1 ]; then
    systemctl -q enable agentuser-gc.timer || :
    [ ! -d /run/systemd/system ] || systemctl start agentuser-gc.timer || :
fi

%preun
# An upgrade leaves live contexts alone.
if [ $1 -eq 0 ]; then
    %{_libexecdir}/%{name}/end-contexts %{_bindir}/agentuser /var/lib/agentuser || exit
    %{_libexecdir}/%{name}/nsswitch disable %{_sysconfdir}/nsswitch.conf
fi
%systemd_preun agentuser-gc.timer

%files -f installed
%license LICENSE
%doc README.md SECURITY.md docs/*.md

%changelog
* Fri Dec 25 2026 Agentuser maintainers <maintainers@users.noreply.agentuser.example> - 0.1.0-1
- First release.
