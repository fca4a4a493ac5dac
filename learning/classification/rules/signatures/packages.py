"""Signatures of package managers and version managers."""

from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.classification.rules.words import states as is_
from learning.diagnostics.causes import Cause

RULES = (
    Rule(
        "no-package",
        Cause.MISSING_MODULE,
        """
        no match for argument, error target not found, unable to select packages, no such package,
        no plug in found, no valid module file, nothing provides, no candidates? (found|for),
        (was )?not found in the (package )?(registry|index), is not in the npm registry,
        no versions? (of ~ )?(found|available|match*), (does|do|did) not match any versions?,
        unable to find installation candidates, can not find (header files|module providing),
        requires (php )?extension, missing from your system, no match was found for the specified,
        could not be found in any version, are not available from current channels,
        ensure pip is not available, target may not be installed, version ~ for ~ was not found,
        no (package|formula|cask)s? (named|with), (does|did) not provide (the )?(package|extra),
        nu1103, err pnpm (no matching|fetch 404), but it is not (installable|going to be installed),
        (not|unable to) find (any |a )?(versions?|crate|formula|cask|plug in|gem),
        can not load lib[a-z0-9]+, no (distributions|downloads) (at all )?(found|that satisfy),
        any downloads that satisfy, (not|unable to) resolve ~ to an action,
        could not find (com|org|io|androidx) [a-z]+, (not|unable to) find npm package,
        no snap revision, not provided by any service
        """,
        near(
            "ld, linker",
            """
            library ~ not found, unable to find library, can not find l[a-z0-9]+,
            l[a-z0-9]+ が見つかり, 找不到 l[a-z0-9]+, найти l[a-z0-9]+
            """,
        ),
        anywhere("(package|library|dependency) ~ (was )?not found", "pkg config, cmake, meson"),
        near("(not|unable to) find (any |a )?packages?", unless="package json"),
    ),
    Rule(
        "no-toolchain",
        Cause.MISSING_PROGRAM,
        """
        no interpreter found, not determine executable to run,
        no default (tool chain|is configured), no acceptable c compiler, not yet installed,
        compiler (can not create executables|is not able|not found), no (python )?download found,
        not find a (compatible|suitable) (python|version|tool chain|java), is not installed for,
        no compatible (python|net|sdk|runtime), must install or update, no preset version,
        (not|unable to) find ... compiler
        """,
        anywhere("error no such command", "cargo"),
    ),
    Rule(
        "versions-clash",
        Cause.VERSION_MISMATCH,
        """
        required this is only, no solution found when resolving, on the stable release channel,
        lock (file )?(was last generated|is not up to date),
        lock (file )?(needs to be updated|would have been modified), changed significantly since,
        are in sync, dependency problems, incompatible dependencies,
        (could not|unable to) (solve|resolve) (for environment|dependency tree|the dependency),
        architecture ... does not match, wrong architecture, requires? rustc,
        unstable (library )?feature, (dependency|version) resolution failed,
        is configured to use (v#|yarn|pnpm|npm|bun), no wheels? with a matching,
        have a source distribution or wheel, conflicting (requests|peer),
        could not find compatible versions, downgrade detected, unsupported (url type|lock file),
        can only install one of, requires features unknown, unsupported goos,
        not supported or disabled,
        (unknown|unsupported) (encoder|decoder|codec|back ?end|driver|dialect|engine|platform)
        """,
    ),
    Rule(
        "no-environment",
        Cause.INVALID_CONFIG,
        """
        (no|not find (an? )?(activated )?) virtual env*, environment (name|location) not found,
        not a conda environment, conda init,
        shell (has )?not (been )?(properly configured|initiali[sz]ed), failed to replace env,
        does not have a release file,
        no (default )?(registry|index) (is |are )?(specified|configured|found),
        no (default )?(channels?|repositories) (is |are )?(specified|configured|found),
        no (enabled|configured) repositories, definition of service, no value for term,
        not defined at compile time, none of the following ... variables
        """,
    ),
    Rule(
        "source-distrusted",
        Cause.POLICY_BLOCK,
        """
        is not signed, blocked mirror, lookup disabled by, terms of service have not,
        (insecure|http) (protocols?|registry) ... (not allowed|unsupported|blocked),
        (insecure|http) (sources?|repositor*) ... (not allowed|unsupported|blocked),
        not a trusted or secure host, (build )?scripts (are|were|have been) (disabled|blocked),
        ignored build scripts, configuration does not allow, minimum release age,
        untrusted repository
        """,
    ),
    Rule(
        "package-damaged",
        Cause.MALFORMED_DATA,
        near(
            """
            do not match the hashes,
            (hash|hash sum|check sum|sha256|integrity) (check )?(mis match|failed), eintegrity,
            invalid (requirement|version|package name|tag name|specifier|wheel), ejsonparse,
            failed to parse (manifest|lock file), not a debian format, tar bad archive,
            (check sum|hash) ... (did not|does not) match, failed to verify the check sum,
            wheel ... is invalid, unexpected check ?sum, tar ball integrity,
            (read|extract) from zip, no valid open pgp, unzip error, package format error,
            校验和不符
            """,
            unless=either(is_.TIMED_OUT, "not connect"),
        ),
    ),
    Rule(
        "manager-busy",
        Cause.ALREADY_EXISTS,
        near(
            """
            could not get lock, waiting for (cache )?lock, trying to overwrite,
            (is|are) already installed, dpkg was interrupted, ebusy, enotempty,
            conflicts with file from, transaction lock, previously published versions?
            """,
            unless="timed out",
        ),
    ),
    Rule(
        "manager-misused",
        Cause.TOOL_MISUSE,
        """
        at least one requirement, is not installable neither, no pkg manifest,
        ^neither ~ nor ~ found, no package json, find a package json, does not contain this feature,
        go mod file not found, unknown life ?cycle phase, no files to publish, non readable pom,
        there is no pom, must have their versions pinned
        """,
    ),
)
