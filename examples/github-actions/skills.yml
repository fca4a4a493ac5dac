# Copy this to .github/workflows/, and see docs/git.md for the variables and secrets that it needs.
name: Skills

on:
  pull_request:
    paths: [".claude/skills/**"]
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

concurrency: skills-${{ github.ref }}
permissions:
  contents: read
env:
  SKILLS: .claude/skills
  KILEARN_URL: ${{ vars.KILEARN_URL }}
  KILEARN_CLIENT: ${{ vars.KILEARN_CLIENT }}
  KILEARN_KEY: ${{ secrets.KILEARN_AGENT_KEY }}
  GH_TOKEN: ${{ github.token }}

jobs:
  check:
    if: github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - run: pipx install "$KILEARN_CLIENT"
      - run: kilearn eval "./$SKILLS" --markdown comment.md --junit junit.xml
      - if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file comment.md
        env:
          NUMBER: ${{ github.event.number }}

  push:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - run: pipx install "$KILEARN_CLIENT"
      - run: kilearn skills push "$SKILLS"
        env:
          KILEARN_KEY: ${{ secrets.KILEARN_MAINTAINER_KEY }}

  sync:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - run: pipx install "$KILEARN_CLIENT"
      - run: kilearn skills sync "$SKILLS"
      - name: Open or update the pull request
        if: ${{ !cancelled() }}
        run: |
          git diff --quiet "$GITHUB_SHA" HEAD && exit
          git diff --quiet origin/kilearn-sync HEAD 2>/dev/null && exit
          git push --force origin HEAD:refs/heads/kilearn-sync
          if [ -z "$(gh pr list --head kilearn-sync --json number --jq '.[].number')" ]; then
            gh pr create --head kilearn-sync --title "Skill changes approved in kilearn" \
              --body "$(git log --reverse --format=%B "$GITHUB_SHA"..)"
          fi
