from live_monitor.cli.main import main

main()
