"""Words that say whether a condition is the patient's own, certain and current, after the ConText algorithm.

Each is a pattern for lower-case text. They are model-labelled.
"""

# The weightiest first.
NEGATED, FAMILY, HYPOTHETICAL, UNCERTAIN, HISTORICAL, PRESENT = ASSERTIONS = (
    "negated",
    "family",
    "hypothetical",
    "uncertain",
    "historical",
    "present",
)

RELATIVE = (
    r"(?:(?:grand|step|half)[- ]?)?(?:mother|father|mom|mum|dad|parent|sister|brother|sibling|son|daughter)s?"
    r"|grandma|grandpa|aunts?|uncles?|cousins?|nieces?|nephews?|wife|husband|partner|relatives?|family members?"
)
HISTORY = r"(?:history|hx|h/o|h\.o\.|pmhx?|pshx?)"
_NOT = r"(?:not|never|(?:do|does|did|has|have|had|is|was|are|were)n['’]?t)"
_OF = r"(?: (?:of|for))?"

# Before the condition.
BEFORE = {
    NEGATED: (
        rf"no (?:(?:known|prior|previous|past|personal|significant|other) )*(?:medical )?{HISTORY}{_OF}"
        rf"|no longer(?: has)?|no|nil|nor|neither|{_NOT}|den(?:y|ies|ied|ying)|without|w/o|wo|free (?:of|from)"
        r"|(?:negative|neg|-ve|unremarkable) for|absence of|(?:ruled|rules) out(?: for)?|unaware of"
        r"|failed to (?:show|reveal)|unlikely(?: to be)?|rather than"
    ),
    FAMILY: rf"(?:family|fam|familial)(?: medical)? {HISTORY}{_OF}|f/h{_OF}|fm?hx{_OF}|fh (?:of|for)",
    HYPOTHETICAL: (
        r"if|unless|in case of|in the event of|should (?:he|she|they|there|you|the patient)"
        r"|(?:return|call|watch|watch out|look(?: out|ing)|monitor|monitored|monitoring|observe"
        r"|screen\w*|check\w*|test(?:s|ed|ing)?(?! positive| \w+ positive))"
        r"(?: \w+){0,3} for|(?:at |increased |high )?(?:risks?|chance) (?:of|for)"
        r"|risks?(?: \w+){0,4} includ(?:e|es|ed|ing)"
        r"|(?:to )?(?:prevent|avoid)|prevention of|prophylaxis (?:of|for|against)|(?:prn|as needed) for|prn"
        r"|(?:warned|counsell?ed|educated|advised) (?:about|regarding|re)|safety[- ]?net(?:ted|ting)?|red flags?"
        r"|(?:may|can|could) (?:cause|produce|develop|lead to)|(?:vaccin\w+|immuni[sz]\w+) (?:for|against)"
        r"|(?:scheduled|planned) for|s/e|side[- ]effects? (?:includ\w+|such as)"
    ),
    UNCERTAIN: (
        r"r/o|r\.o\.|(?:to )?rule[- ]out|to exclude|(?:can ?not|can['’]t|unable to) (?:rule out|exclude)"
        r"|(?:(?:most|very) )?(?:likely|probabl[ey]|possibl[ey]|poss|prob)|presum(?:ed|ably|ptive)|possibility of"
        r"|suspect(?:ed)?|susp|(?:suspicio(?:n|us)|concern(?:ed|ing|s)?|worrisome|worried) (?:for|of|about)"
        r"|(?:question|suggestive|suggestion) of|questionable|query|suggest(?:s|ing|ed)"
        r"|(?:consistent|compatible) with|c/w"
        r"|(?:may|might|could) (?:be|have|represent)|(?:evaluat|assess|work ?up)\w* for|versus|vs\.?"
        r"|(?:not sure|unsure|unclear|uncertain) (?:if|whether)|whether|differential(?: diagnos[ie]s| includes|s)|ddx"
    ),
    HISTORICAL: (
        rf"(?:(?:past|personal|prior|previous|remote) )*(?:(?:medical|surgical) )?{HISTORY}{_OF}"
        r"|status[- ]post|s/p|previous(?:ly had|ly was)?|former|quit|prior(?! to)|remote|resolved"
        r"|resolution of|used to have"
    ),
}

_BE = r"(?:(?:is|are|was|were|has been|have been|had been|has|have|now|also|both|all|seems|since) )*"
# After the condition.
AFTER = {
    UNCERTAIN: (
        rf"{_BE}(?:(?:can ?not|can['’]t|could not|not|not yet|to|should) (?:be |been )?(?:ruled out|excluded)|suspected"
        r"|(?:most )?likely|probable|possible|a possibility|questionable|considered)"
    ),
    NEGATED: (
        rf"{_BE}(?:ruled out|excluded|negative|neg|-ve|absent|denied|denies|none|nil|no|free|unlikely"
        r"|not (?:present|seen|found|noted|detected|observed|identified|appreciated|reported|evident|confirmed))"
    ),
    FAMILY: (
        rf"(?:in|of) (?:(?:his|her|the|a|both|two|maternal|paternal|patient's) )*(?:{RELATIVE}|family)"
        r"|runs? in (?:the|his|her) family"
    ),
    HYPOTHETICAL: r"prophylaxis|prevention|precautions|risk|screen(?:ing)?|vaccin\w+|immuni[sz]ations?|shots?|jab",
    HISTORICAL: (
        rf"{_BE}(?:(?:completely|fully) )?(?:resolved|settled)|in the past|as a (?:child|baby|teenager|kid)"
        r"|in childhood|(?:\w+ ){1,2}(?:years?|yrs?) ago|in (?:19|20)\d\d"
    ),
}

_SPAN_OF_TIME = r"(?:hours?|hrs?|days?|weeks?|wks?|months?|years?|yrs?|\d+/(?:7|12|52))"
# These hold a trigger, and are none.
FALSE = (
    r"no (?:significant |interval )?(?:change|increase|improvement|relief|better|response|help|doubt|matter)"
    r"|not (?:only|necessarily|certain|improv\w+|help\w*|reliev\w+|respon\w+|better|well[- ]controlled|controlled"
    r"|taking|compliant|on|able|been able|go away|resolved|settl\w+|feeling well)"
    r"|without (?:difficulty|success|contrast|(?:[\w-]+ ){0,2}(?:improvement|relief))"
    r"|with (?:or|and) without|gram[- ]negative|wo(?=[-'’])"
    rf"|(?:\d+[dwmy]|{_SPAN_OF_TIME})['’]?(?:[- ]long)?[- ]{HISTORY}(?: of)?"
    r"|history (?:of (?:the )?present\w*|and|taken|from)"
    r"|(?:social|drug|medication|clinical) (?:history|hx)|as (?:soon as )?possible"
    r"|if (?:possible|needed|necessary|any\b(?= *[,.]))"
    r"|(?:feels?|felt|as) (?:as )?if"
)
