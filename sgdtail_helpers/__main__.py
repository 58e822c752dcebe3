from sgdtail_runner.cli import main

raise SystemExit(main())
