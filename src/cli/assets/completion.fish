# Load with: dray completion fish | source

function __dray_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    if test "$lines[-1]" = :0
        __fish_complete_path "$current"
    else
        string match -v -- ':*' $lines
    end
end

complete -c dray -c kubectl-dray -f -a '(__dray_complete)'
