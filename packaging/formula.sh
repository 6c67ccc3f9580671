#!/usr/bin/env bash
# Usage: formula.sh FOLDER REPOSITORY_URL TAG
# Prints the Homebrew formula for the archives that archive.sh put in FOLDER.
set -euo pipefail

folder=$1 repository=$2 tag=$3

cat <<END
class Aish < Formula
  desc "AI shell that works in a confined git worktree, where every step can be undone"
  homepage "$repository"
  version "${tag#v}"
  license any_of: ["MIT", "Apache-2.0"]

  uses_from_macos "git"
END

for archive in "$folder"/aish-*.tar.gz; do
    name=$(basename "$archive")
    case $name in *darwin*) system=macos ;; *) system=linux ;; esac
    case $name in *aarch64*) processor=arm ;; *) processor=intel ;; esac
    cat <<END

  on_$system do
    on_$processor do
      url "$repository/releases/download/$tag/$name"
      sha256 "$(sha256sum "$archive" | cut -d' ' -f1)"
    end
  end
END
done

cat <<'END'

  def install
    bin.install "aish"
    man1.install "aish.1"
    bash_completion.install "aish.bash" => "aish"
    zsh_completion.install "aish.zsh" => "_aish"
    fish_completion.install "aish.fish"
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/aish --version")
  end
end
END
