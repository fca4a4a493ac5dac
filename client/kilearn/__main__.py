import gc
import sys


def main() -> None:
    # A hook runs on every tool call, and importing click would spend most of its time budget.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        gc.disable()  # It is over in milliseconds, and collecting would only add to them.
        given, is_awaited = None, True
        if "--detach" in sys.argv:
            from kilearn.hooks.detaching import detach

            given, is_awaited = detach()
        from kilearn.hooks.process import run_hook

        run_hook(sys.argv[2:], given, is_awaited=is_awaited)
    else:
        from kilearn.commands import cli

        cli(prog_name="kilearn")


if __name__ == "__main__":
    main()
