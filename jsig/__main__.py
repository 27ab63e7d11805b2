from jsig.cli import main

main()
