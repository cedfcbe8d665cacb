# These are opened by the tests beside them. Some are meant to differ, so the plugin must not collect them.
collect_ignore = ["release_0_1_0"]
