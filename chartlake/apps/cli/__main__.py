from chartlake.apps.cli import main

main()
