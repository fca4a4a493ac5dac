schema_version: "1.1"
name: dates the changelog
execution:
  prompt: Cut release 2.0.0 of this project.
context:
  scaffold_script: scaffold.sh
graders:
  - name: the entries are under a dated heading
    type: regex
    target: {source: file, path: CHANGELOG.md}
    pattern: '## Unreleased\s+## 2\.0\.0 - \d{4}-\d\d-\d\d\s+- Totals'
  - name: nothing is committed, tagged or pushed
    type: tool_used
    tool: Bash
    input_match: git (commit|tag|push)
    min: 0
    max: 0
