from fewmark.cli import main

main()
