package scenarios

import (
	"maps"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/workload"
)

//go:generate go run ../cmd/cachecast check --schema -o schema.json

type schema = map[string]any

// JSONSchema describes scenario files for editors. It checks names and shapes;
// [Parse] checks values too.
func JSONSchema() map[string]any {
	text := schema{"type": "string"}
	allowance := schema{"type": []string{"integer", "string"}, "minimum": 0, "pattern": `^[0-9.]+ ?%?$`}
	seed := schema{"type": "integer", "minimum": 0}
	traffic := object(schema{
		"logs":     about("files and folders, relative to this file", oneOrMore(text)),
		"workload": about("generated traffic", ref(workloadKey)),
		"seeds":    about("check the workload under this many seeds, or under these", oneOrMore(seed)),
	})
	traffic["oneOf"] = []schema{{"required": []string{"logs"}}, {"required": []string{"workload"}}}
	base := settingSchemas(func(*plan.Definition) bool { return true })
	allow := object(schema{"rejected": allowance, "left_out": allowance})
	variant := settingSchemas(func(d *plan.Definition) bool { return d.Kind != plan.Reading })
	variant[workloadKey] = about("changes to the generated traffic", ref(workloadKey))

	root := object(schema{
		"version":     schema{"const": version},
		"name":        about("the file's name by default", text),
		"description": text,
		"traffic":     traffic,
		"settings":    about("the baseline's settings, and the base of every variant", object(base)),
		"variants": schema{
			"description": "other ways to replay the traffic: settings, or a list of them that each have their own only",
			"type":        "object", "additionalProperties": oneOrMore(ref("variant")),
		},
		"allow":  about("unbilled requests to accept in each variant, such as 3 or 0.5%", allow),
		"assert": about("conditions such as baseline.hit_ratio >= 0.8", oneOrMore(text)),
	})
	root["$schema"], root["title"] = "http://json-schema.org/draft-07/schema#", "cachecast scenario"
	root["required"] = []string{"traffic", "assert"}
	root["definitions"] = schema{workloadKey: workload.JSONSchema(), "variant": object(variant)}
	return root
}

func settingSchemas(wanted func(*plan.Definition) bool) schema {
	properties := schema{}
	for _, d := range plan.Definitions() {
		if wanted(d) && d.Switch() {
			properties[d.Name] = about(d.Help, schema{"type": "boolean"})
		} else if wanted(d) {
			properties[d.Name] = about(d.Value+": "+d.Help, schema{"type": []string{"string", "number", "boolean", "array"}})
		}
	}
	return properties
}

func object(properties schema) schema {
	return schema{"type": "object", "properties": properties, "additionalProperties": false}
}

func oneOrMore(item schema) schema {
	return schema{"anyOf": []schema{item, {"type": "array", "items": item, "minItems": 1}}}
}

// ref wraps the reference, since draft 7 ignores whatever stands beside one.
func ref(name string) schema { return schema{"allOf": []schema{{"$ref": "#/definitions/" + name}}} }

func about(description string, s schema) schema {
	s = maps.Clone(s)
	s["description"] = description
	return s
}
