from deltagrad.cli import main

raise SystemExit(main())
