"""Jars from Maven Central, and Java sources compiled against them. Both are kept in the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.servers import cache_folder, locked

_DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"
# These programs are short-lived: the quick compiler and the simple collector halve the time to start them.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def classpath(*coordinates):
    """Return the class path of some `group:artifact:version` and all that they need, fetching it on first use."""
    folder = _folder("\n".join(coordinates).encode())
    listing = folder / "classpath.txt"
    with locked(cache_folder("java")):  # Maven's own repository is not safe to share between runs
        if not listing.exists() or not all(Path(jar).exists() for jar in listing.read_text().split(os.pathsep)):
            (folder / "pom.xml").write_text(_pom(coordinates))
            goal = f"{_DEPENDENCY_PLUGIN}:build-classpath"
            _run([_tool("mvn"), "--batch-mode", "--quiet", goal, f"-Dmdep.outputFile={listing.name}"], folder)
        return listing.read_text()


def compile_java(sources, class_path):
    """Compile source files unless that is done, and return the class path that runs them."""
    sources = [Path(source).resolve() for source in sources]
    folder = _folder(class_path.encode() + b"".join(source.read_bytes() for source in sources))
    with locked(folder):
        if not (folder / ".compiled").exists():
            quick = [f"-J{option}" for option in QUICK_START]
            options = ["-proc:none", "-encoding", "UTF-8", "-cp", class_path, "-d", "."]
            _run([_tool("javac"), *quick, *options, *sources], folder)
            (folder / ".compiled").touch()
    return f"{folder}{os.pathsep}{class_path}"


def java_command(class_path, main_class, *arguments, options=QUICK_START):
    """Return the command that runs a class. A benchmark passes `options=()`, to give Java its full speed."""
    return [_tool("java"), *options, "-cp", class_path, main_class, *map(str, arguments)]


def _folder(identity):
    return cache_folder(f"java/{hashlib.sha256(identity).hexdigest()[:16]}")


def _tool(name):
    if path := shutil.which(name):
        return path
    raise RuntimeError(f"{name} is not on PATH. Install a JDK (17 or later) and Maven.")


def _pom(coordinates):
    template = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    dependencies = "".join(template.format(*each.split(":")) for each in coordinates)
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>docmill</groupId><artifactId>jars</artifactId>"
        f"<version>1</version><dependencies>{dependencies}</dependencies></project>"
    )


def _run(command, folder):
    environment = {"MAVEN_OPTS": " ".join(QUICK_START), **os.environ}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{Path(command[0]).name} failed:\n{(result.stdout + result.stderr)[-4000:]}")
