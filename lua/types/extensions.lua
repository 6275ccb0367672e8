---@meta
--- What a user's Lua file may be. docs/lua.md, docs/hardware.md and docs/instruments.md describe each.

---@class tare.Reporter
---@field options? tare.OptionTypes
---@field ignores_series? boolean
---@field report? fun(result: tare.Result, ctx: tare.ReportContext)
---@field check? fun(options: table<string, any>, name: string)
---@field send? fun(payload: string, ctx: tare.ReportContext): any, any
---@field history? fun(history: tare.History, ctx: tare.ReportContext)
---@field on_start? fun(run: tare.Run, ctx: tare.ReportContext)
---@field on_trial? fun(trial: tare.Trial, case: tare.Case, ctx: tare.ReportContext)
---@field on_case? fun(case: tare.Case, ctx: tare.ReportContext)

---@class tare.Suite
---@field options? tare.OptionTypes
---@field expand? fun(with: table<string, any>, ctx: tare.SuiteContext): table
---@field parser? tare.Parser
---@field reporter? tare.Reporter
---@field command? fun(arguments: string[]): integer?

---@class tare.Parser
---@field detect? fun(head: string): boolean|number|nil
---@field options? tare.OptionTypes
---@field signature? string
---@field parse? fun(source: tare.Source, emit: fun(finding: tare.Finding))

---@class tare.Record
---@field name string
---@field value? number|string
---@field text? string
---@field summary? table<string, number?>
---@field series? number[]|tare.Series
---@field steps? number[]|tare.Series
---@field reduce? string
---@field basis? string what the figure is of
---@field unit? string
---@field better? "lower"|"higher"
---@field min? number
---@field max? number

---@class tare.Finding
---@field case? string
---@field title? string
---@field params? table<string, any>
---@field metrics? tare.Record[]
---@field status? tare.Status
---@field message? string
---@field warnings? string[]
---@field extra? table<string, any>
---@field run? table<string, any>
---@field [string] any

---@class tare.Device
---@field name? string
---@field identity? string
---@field facts? table<string, any>
---@field directory? string
---@field jobs? integer makes it a cluster, with at most so many jobs in a batch
---@field parts? any[] what no other device of the run may have too
---@field problem? string why it cannot be used
---@field has_no_probe? boolean its kind's `run` serves in place of its `probe`
---@field runs_apps? boolean a command stands for an app's arguments, so `wrap` is refused
---@field instruments? string[] those that stand around each of its trials; of a cluster, around those of its jobs
---@field env? table<string, string>
---@field [string] any

---@class tare.HardwareContext
---@field kind string
---@field options table<string, any>
---@field run_id string
---@field directory string the recipe's
---@field prefix string how the names of tare's files in a remote device's directory start
---@field remember fun(self: tare.HardwareContext, what: string)

--- An instrument may keep what it needs from `before` to `after` in this table.
---@class tare.TrialInfo
---@field case string
---@field variant? string
---@field number integer 0 in a warm-up
---@field params table
---@field vars? table
---@field log string on the host
---@field output_dir string on the host
---@field [string] any

---@class tare.StepInfo
---@field words string[] the command, as the instruments after this one have left it
---@field output_dir string as the command sees it
---@field is_remote boolean
---@field wrap? string[] the words of the setting `wrap`

---@alias tare.TrialNotes { warnings: string[]?, metrics: table[]? }

---@class tare.Instrument
---@field disturbs_timing? boolean
---@field before? fun(device: tare.Device, trial: tare.TrialInfo, ctx: tare.HardwareContext): tare.TrialNotes?
---@field wrap? fun(device: tare.Device, trial: tare.TrialInfo, step: tare.StepInfo, ctx: tare.HardwareContext): table
---@field after? fun(device: tare.Device, trial: tare.TrialInfo, ctx: tare.HardwareContext): tare.TrialNotes?

---@alias tare.Batch { directory: string, name: string, jobs: integer }
---@alias tare.JobState { waiting: string?, ending: string? }

---@class tare.HardwareKind
---@field options? tare.OptionTypes
---@field check? fun(options: table<string, any>)
---@field find? fun(options: table<string, any>): tare.Device[]
---@field prepare? fun(device: tare.Device, ctx: tare.HardwareContext)
---@field probe? fun(device: tare.Device, role: "trials"|"hooks", ctx: tare.HardwareContext): string[]
---@field run? fun(device: tare.Device, command: table, ctx: tare.HardwareContext): table
---@field push? fun(device: tare.Device, from: string, to: string, ctx: tare.HardwareContext)
---@field pull? fun(device: tare.Device, from: string, to: string, ctx: tare.HardwareContext)
---@field before_trial? fun(device: tare.Device, trial: tare.TrialInfo, ctx: tare.HardwareContext): tare.TrialNotes?
---@field after_trial? fun(device: tare.Device, trial: tare.TrialInfo, ctx: tare.HardwareContext): tare.TrialNotes?
---@field diagnose? fun(device: tare.Device, ctx: tare.HardwareContext)
---@field survey? fun(device: tare.Device, options: table<string, any>): string?
---@field submit? fun(device: tare.Device, batch: tare.Batch, ctx: tare.HardwareContext)
---@field poll? fun(device: tare.Device, batch: tare.Batch, ctx: tare.HardwareContext): tare.JobState[]
---@field cancel? fun(device: tare.Device, batch: tare.Batch, ctx: tare.HardwareContext)
---@field restore? fun(device: tare.Device, ctx: tare.HardwareContext)
