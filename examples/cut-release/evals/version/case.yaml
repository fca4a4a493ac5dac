schema_version: "1.1"
name: sets the version everywhere
execution:
  prompt: Prepare release 1.4.0 of this project.
context:
  scaffold_script: scaffold.sh
graders:
  - name: the package has the new version
    type: command
    run: cd src && python3 -c 'import tally; assert tally.__version__ == "1.4.0", tally.__version__'
  - name: only the project's own version changed
    type: regex
    target: {source: file, path: pyproject.toml}
    pattern: 'version = "1\.4\.0"\ndependencies = \["sniffio==1\.3\.0"\]'
